#pragma once
#include "planner/chunks/cut_graph.h"
#include "planner/plan/chunk_plan.h"

namespace perch {

// Says what each pass reads, merges and writes, and what its halo is. The size of a chunk, and the
// plans of the passes, are left open. The graph must have no obstacle.
[[nodiscard]] ChunkPlan divide_into_passes(CutGraph graph);

}  // namespace perch
