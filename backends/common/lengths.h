#pragma once
#include <vector>

#include "planner/plan/plan.h"

namespace perch {

// The results of compress steps whose lengths a register of the size program depends on. A guard
// says nothing while only some of these are known: the others still stand at their most.
[[nodiscard]] std::vector<BufferId> lengths_behind(const Plan& plan, Register size);

}  // namespace perch
