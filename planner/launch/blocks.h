#pragma once
#include "planner/plan/plan.h"
#include "planner/plan/request.h"

namespace perch::planner {

// Gives each kernel the launch that its time was predicted for, with the refinements that no
// prediction depends on.
[[nodiscard]] Plan choose_blocks(Plan plan, const PlanRequest& request);

}  // namespace perch::planner
