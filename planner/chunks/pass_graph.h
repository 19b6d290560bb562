#pragma once
#include "core/ir/typed_graph.h"
#include "planner/plan/chunk_plan.h"

namespace perch {

// What `pass` computes for one chunk that holds `rows` rows: the whole graph's expressions in the
// shapes of a chunk. The count of rows stays a formula. See ChunkPass for its ports.
[[nodiscard]] TypedGraph pass_graph(const ChunkPlan& chunks, const ChunkPass& pass,
                                    std::int64_t rows, bool share_repeats);

}  // namespace perch
