#pragma once
#include "planner/plan/plan.h"
#include "planner/plan/request.h"

namespace perch::planner {

// Decides how a GPU runs each kernel, so that the code generator only prints it. Run it after
// placement, since a launch depends on the shared memory that its kernel takes.
[[nodiscard]] Plan plan_launches(Plan plan, const PlanRequest& request);

}  // namespace perch::planner
