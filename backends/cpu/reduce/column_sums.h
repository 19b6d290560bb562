#pragma once
#include <optional>

#include "backends/cpu/reduce/lane_reducer.h"
#include "backends/cpu/threads/partition.h"

namespace perch::cpu {

inline constexpr std::int64_t rows_a_turn = 8;

// Adds several long rows of floats at once, straight from their array. The processor then fetches
// them side by side, and each sum is loaded and stored only once.
struct ColumnSums {
  // Nothing unless that is all that the kernel does.
  [[nodiscard]] static std::optional<ColumnSums> find(const Kernel& kernel, const Binding& binding,
                                                      const Partition& cut);
  // The tile has at most `rows_a_turn` rows.
  void add(const Tile& tile, LaneReducer& reducer) const;

  const std::byte* base = nullptr;
  const Walk* walk = nullptr;
  std::int64_t bytes = 0;  // of an element
  std::int64_t results = 0;
};

}  // namespace perch::cpu
