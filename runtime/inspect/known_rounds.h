#pragma once
#include "core/graph/graph.h"
#include "planner/plan/plan.h"

namespace perch {

// A plan serves any count of a loop that follows from uniforms, and is made for a guess. This puts
// the graph's present counts in its place, for estimates. The generated code stays the same.
void take_known_rounds(Plan& plan, const Graph& graph);

}  // namespace perch
