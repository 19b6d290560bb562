#pragma once
#include "planner/arrays/traits.h"
#include "planner/kernels/draft.h"

namespace perch::planner {

// Orders each draft into a program, and leaves expressions behind: the result is plain data. What
// remains is to place its values and to plan its launches.
[[nodiscard]] Plan assemble(const Problem& problem, const std::vector<Traits>& traits,
                            const Drafts& drafts);

}  // namespace perch::planner
