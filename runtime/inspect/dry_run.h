#pragma once
#include <optional>
#include <string>
#include <vector>

#include "planner/chunks/plan_chunks.h"
#include "runtime/engine/engine.h"

namespace perch {

struct DryRun {
  Graph graph;
  std::vector<Plan> plans;  // one for each architecture
  bool assumes_shapes = false;
};

// The limit that a plan's chunks are made for.
struct MemoryQuery {
  std::int64_t bytes = 0;
  DataSite site = DataSite::files;
  std::string split{};  // the axis to cut: its name or number, or nothing
};

// Plans as a run on dense arrays would, with no device. With `memory`, each plan has its chunks.
[[nodiscard]] DryRun dry_run(detail::Engine& engine, const PlanQuery& query,
                             const std::optional<MemoryQuery>& memory = {});

}  // namespace perch
