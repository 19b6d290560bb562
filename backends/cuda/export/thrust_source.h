#pragma once
#include <string>

#include "core/graph/graph.h"
#include "planner/plan/plan.h"

namespace perch::cuda {

// A self-contained CUDA file that carries out `plan` with its generated kernels and CUB, for any
// shapes that pass its guards. Its uniforms and tables start with their values in `graph`. Throws,
// naming the node, if it has a step that the file cannot express.
[[nodiscard]] std::string thrust_source(const Plan& plan, const Graph& graph);

// That file as the launcher builds it: with entry points, and no value that may change.
[[nodiscard]] std::string thrust_launcher_source(const Plan& plan);

// Throws as those do, if the plan has a callback.
void refuse_callbacks(const Plan& plan);

}  // namespace perch::cuda
