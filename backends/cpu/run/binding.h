#pragma once
#include <span>
#include <vector>

#include "backends/common/host_state.h"
#include "backends/cpu/run/prefetcher.h"
#include "backends/cpu/run/tiling.h"
#include "backends/cpu/run/walk.h"
#include "backends/cpu/simd/memory.h"

namespace perch::cpu {

inline constexpr std::size_t widest_interleave = 4;

// Stores that are written together: one, or every channel of an interleaved array.
struct StoreGroup {
  std::size_t width = 1;
  std::array<std::size_t, widest_interleave> stores{};
};

// Where one run of a kernel finds its data. Pointers, sizes and values are read from the packed
// blocks, at the plan's offsets, just as a GPU reads them.
class Binding {
 public:
  explicit Binding(const Kernel& kernel);

  void pack(const HostState& host, std::span<void* const> addresses);
  // With `kept_innermost`, the elements are numbered with the kept axes varying fastest.
  // `keep_in_cache` says that the outputs will be read again soon.
  void lay_out(bool kept_innermost, bool keep_in_cache);

  [[nodiscard]] std::int64_t size(SizeId id) const;
  [[nodiscard]] Type type(std::int32_t operand) const {
    return host_->plan().buffers[kernel_.operands[operand].buffer].type;
  }
  [[nodiscard]] bool is_input(std::int32_t operand) const {
    return host_->plan().buffers[kernel_.operands[operand].buffer].origin == Buffer::Origin::input;
  }
  // Whether all of an operand lies in so many bytes from its address.
  [[nodiscard]] bool is_within(std::int32_t operand, std::int64_t bytes) const;

  std::vector<std::byte*> operands;
  std::vector<Walk> accesses;
  std::vector<Walk> coordinates;
  std::vector<StoreGroup> store_groups;
  std::vector<std::byte*> direct;  // for each store, its first element if actions may write there
  std::vector<SequentialInput> sequential_inputs;  // inputs that are worth fetching ahead
  Tiling tiling;
  bool overwrites = false;      // whether an output shares memory with an input
  bool bypasses_cache = false;  // whether the outputs are too large for the caches

 private:
  [[nodiscard]] const std::byte* block(Placement space) const {
    return space == Placement::args ? args_.data() : constant_.data();
  }
  [[nodiscard]] StoreGroup channels_from(std::size_t store) const;
  void find_sequential_inputs();
  void find_tiling(bool kept_innermost);
  void plan_stores(bool may_bypass_cache);
  // Which axis comes at place `turn`, from the outermost.
  [[nodiscard]] std::size_t axis_at(std::size_t turn, bool kept_innermost) const {
    return kept_innermost ? (turn + kernel_.kept_axes) % kernel_.extents.size() : turn;
  }

  const Kernel& kernel_;
  const HostState* host_ = nullptr;
  Memory args_;
  Memory constant_;
  std::vector<const Field*> size_fields_;  // by SizeId
  std::vector<bool> grouped_;
};

}  // namespace perch::cpu
