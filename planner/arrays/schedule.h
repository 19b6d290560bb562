#pragma once
#include <vector>

#include "planner/arrays/traits.h"

namespace perch::planner {

// When an array is computed, and whether it goes through memory.
struct Timing {
  enum class Keep : std::uint8_t {
    nothing,    // each kernel that needs it computes it
    for_later,  // stored by its own stage, which still uses it from registers
    for_all,    // stored, and read only from memory, by later stages
  };

  Keep keep = Keep::nothing;
  std::int32_t stage = 0;  // steps of one stage do not depend on each other
};

// Stores as little as it can: what a lookup or a whole-array step needs complete, and work too dear
// to repeat for each element of a broadcast or in each stage. One entry for each of `traits`.
[[nodiscard]] std::vector<Timing> schedule(const Planning& planning,
                                           const std::vector<Traits>& traits);

// The array behind any reshapes, which has the same elements in the same order.
[[nodiscard]] ExprId behind_reshapes(const ExprPool& pool, ExprId id);

}  // namespace perch::planner
