#pragma once
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "planner/plan/chunk_plan.h"
#include "runtime/engine/plan_runner.h"

namespace perch::streaming {

// Carries out the plan of one pass, with a runner for each worker that computes. Each worker may
// call it from a thread of its own.
class PassRunners {
 public:
  PassRunners(const SharedState& shared, const ChunkPlan& chunks, const ChunkPass& pass);

  // The worker's runner, bound to the inputs of a chunk that holds `rows` rows. Where the pass's
  // plan does not hold for so few, it makes another, once.
  [[nodiscard]] PlanRunner& bind(int worker, std::span<const View> inputs, std::int64_t rows);

  // Runs one that `bind` gave, on an array for each port. `values` are the whole graph's.
  void run(int worker, PlanRunner& runner, std::span<const View> arrays,
           std::span<const ParameterValue> values, const ChunkBounds<std::int64_t>& bounds,
           Stream stream);

 private:
  struct Worker {
    std::list<PlanRunner> runners;  // of the first so many plans
    ChunkBounds<std::int64_t> bounds;
    std::uint64_t bounds_version = 0;
  };

  const SharedState& shared_;
  const ChunkPlan& chunks_;
  const ChunkPass& pass_;
  std::vector<Worker> workers_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<const Plan>> plans_;
  // Where no input says how long a chunk is, each of the plans is for just these rows.
  std::vector<std::int64_t> planned_rows_;
};

}  // namespace perch::streaming
