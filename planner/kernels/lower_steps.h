#pragma once
#include "planner/arrays/schedule.h"
#include "planner/kernels/draft.h"

namespace perch::planner {

// Turns each step into scalar expressions for one element, a channel at a time. Small uniform
// arrays, and the conditions that a run must meet, become tasks for the host.
[[nodiscard]] Drafts lower_steps(const Problem& problem, const ArraySchedule& schedule);

}  // namespace perch::planner
