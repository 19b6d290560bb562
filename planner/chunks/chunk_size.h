#pragma once
#include "planner/plan/chunk_plan.h"
#include "planner/planner.h"

namespace perch {

// The bytes that a plan takes on its device, at the shapes that were planned.
struct MemoryUse {
  std::int64_t ports = 0;    // the inputs and outputs
  std::int64_t between = 0;  // what the steps hand to each other

  [[nodiscard]] std::int64_t total() const { return ports + between; }
};
[[nodiscard]] MemoryUse memory_use(const Plan& plan);

// The plan of `pass` for a chunk that holds `rows` rows. `request` is that of the whole run.
[[nodiscard]] Plan plan_pass(const ChunkPlan& chunks, const ChunkPass& pass, std::int64_t rows,
                             const Target& target, PlanRequest request);

// Settles the rows of a chunk and the count of buffers within `chunks.memory`, and plans each pass.
// If even the smallest chunk is too large it returns false, and `chunks.bytes` is what that needs.
[[nodiscard]] bool size_chunks(ChunkPlan& chunks, int most_buffers, const Target& target,
                               const PlanRequest& request);

}  // namespace perch
