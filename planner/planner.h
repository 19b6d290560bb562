#pragma once
#include "core/ir/typed_graph.h"
#include "planner/plan/plan.h"
#include "planner/plan/request.h"
#include "planner/plan/size_class.h"

namespace perch {

// Decides everything about a run. Needs no GPU, and gives the same plan each time.
[[nodiscard]] Plan make_plan(TypedGraph typed, const Target& target, const PlanRequest& request);

}  // namespace perch
