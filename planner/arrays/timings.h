#pragma once
#include <string>
#include <vector>

#include "planner/arrays/traits.h"

namespace perch::planner {

// When an array is computed, and whether it goes through memory.
struct Timing {
  enum class Keep : std::uint8_t {
    nothing,    // each kernel that needs it computes it
    for_later,  // stored by its own level, which still uses it from registers
    for_all,    // stored, and read only from memory, by later levels
  };

  Keep keep = Keep::nothing;
  std::int32_t level = 0;  // steps of one level do not depend on each other
  // Whether it, or something behind it, is too costly to compute again under any other schedule.
  bool needs_window = false;
  // Whether it is a level early, as it takes stored arrays from the registers of their own kernel.
  bool joins_sources = false;
  std::string reason{};  // where there was a choice of place
};

// Stores as little as it can: what a lookup or a whole-array step needs complete, and work too
// costly to repeat for each element of a broadcast, for each neighbour or in each level. One entry
// for each of `traits`.
[[nodiscard]] std::vector<Timing> find_timings(const Problem& problem,
                                               const std::vector<Traits>& traits);

[[nodiscard]] bool is_storable(const Problem& problem, const Traits& traits, ExprId id);

// Channels are computed side by side, so moving among them repeats nothing.
[[nodiscard]] Shape without_channels(Shape shape);

// The array behind any reshapes, which has the same elements in the same order.
[[nodiscard]] ExprId behind_reshapes(const ExprPool& pool, ExprId id);

}  // namespace perch::planner
