#pragma once
#include "planner/planner.h"

namespace perch::planner {

// For each kernel: chooses the launch, gives every placed operand its cheapest place that has room
// (or its pin), lays out the blocks and shared memory, and records reasons and predicted times.
// Runs last, since the values of one kernel share its budgets.
void place_values(Plan& plan, const PlanRequest& request);

}  // namespace perch::planner
