#pragma once
#include "planner/plan/plan.h"
#include "planner/plan/request.h"

namespace perch::planner {

// For each kernel: gives every placed operand its cheapest place that has room (or its pin), lays
// out the blocks and shared memory, and records reasons and predicted times. Run it on finished
// kernels, since the values of one kernel share its budgets.
[[nodiscard]] Plan place_values(Plan plan, const PlanRequest& request);

}  // namespace perch::planner
