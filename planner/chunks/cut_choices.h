#pragma once
#include <vector>

#include "planner/chunks/cut_graph.h"
#include "planner/chunks/plan_chunks.h"

namespace perch {

// The axes along which the run may be cut, the most promising first: those of the largest array,
// be it an input or generated, from its leading axis on.
[[nodiscard]] std::vector<CutRequest> cuts_to_try(const TypedGraph& typed,
                                                  const ChunkRequest& request);

}  // namespace perch
