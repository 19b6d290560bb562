#pragma once
#include "planner/arrays/traits.h"
#include "planner/kernels/draft.h"

namespace perch::planner {

// Applies pins to the values that the plan made, refuses those that cannot hold, and records why
// each uniform or table that reaches no kernel is on the host or in the code.
[[nodiscard]] Plan settle_pins(const Problem& problem, const std::vector<Traits>& traits,
                               const Drafts& drafts, Plan plan);

}  // namespace perch::planner
