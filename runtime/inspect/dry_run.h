#pragma once
#include <vector>

#include "runtime/engine/engine.h"

namespace perch {

struct DryRun {
  Graph graph;
  std::vector<Plan> plans;  // one for each architecture
};

// Plans as a run on dense arrays would, with no device.
[[nodiscard]] DryRun dry_run(detail::Engine& engine, const PlanQuery& query);

}  // namespace perch
