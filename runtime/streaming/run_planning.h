#pragma once
#include <span>
#include <string>

#include "planner/chunks/plan_chunks.h"
#include "runtime/engine/shared_state.h"

// The way from a pipeline to the planner's choice of chunks, for runs and for `perch plan` alike.
namespace perch::streaming {

// The part of a request that a pipeline's options and device settle.
[[nodiscard]] ChunkRequest request_for(const SharedState& shared, DataSite site);

// Narrows the request to the axis that `split` names or numbers, unless it is empty.
void apply_split(const Graph& graph, std::span<const Dims> shapes, const std::string& split,
                 ChunkRequest& request);

// Gives `plan`, which is that of `graph` at `shapes`, its chunks.
void add_chunks(Plan& plan, const SharedState& shared, const Graph& graph,
                std::span<const Dims> shapes, ChunkRequest request);

}  // namespace perch::streaming
