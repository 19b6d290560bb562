#include "planner/plan/grid.h"

#include "planner/plan/costs.h"

namespace perch {
namespace {

Launches flat_launches(const Kernel& kernel) {
  const Launch& launch = kernel.launch;
  const GridFormula count = GridFormula::size(kernel.count);
  const std::int64_t tile = launch.tile_length();
  GridFormula blocks = launch.is_tiled()
                           ? max(count / tile, groups_of(launch.threads, count % tile))
                           : groups_of(launch.threads, count);
  if (launch.is_persistent()) {
    const GridFormula resident = launch.blocks_per_sm * GridFormula::multiprocessors();
    blocks = min(blocks, kernel.parts > 1 ? max(resident / kernel.parts, 1) : resident);
  }
  if (kernel.parts > 1) blocks = blocks * kernel.parts;
  if (kernel.reduces()) blocks = max(blocks, 1);
  // In the final merge, each thread takes the partials of one block.
  if (!kernel.accumulators.empty()) blocks = min(blocks, launch.threads);
  return {.entries = {{.blocks = blocks}}};
}

// The generated kernel works out `splits` by the same formula.
Launches rows_launches(const Kernel& kernel) {
  const RowSplit& split = kernel.split;
  const std::int64_t threads = kernel.launch.threads;
  const GridFormula results = GridFormula::size(kernel.result_count);
  const GridFormula length = GridFormula::size(kernel.count) / results;
  const GridFormula most = length / (split.team_threads * split.least_thread_elements);
  const GridFormula splits = max(min(split.wanted_teams / results, most), 1);
  const GridFormula blocks =
      min(groups_of(threads, results * splits * split.team_threads), split.most_blocks);
  const GridFormula merge_blocks =
      where(splits > 1,
            where(splits > split.most_thread_merges, results, groups_of(threads, results)), 0);
  return {.entries = {{.blocks = blocks},
                      {.suffix = "_finish", .blocks = merge_blocks, .takes_shared_memory = false}},
          .splits = splits};
}

}  // namespace

Launches launches_of(const Kernel& kernel) {
  switch (kernel.schedule()) {
    case Schedule::flat: break;
    case Schedule::rows: return rows_launches(kernel);
  }
  return flat_launches(kernel);
}

std::int64_t planned_value(const Plan& plan, const GridFormula& formula) {
  return formula.value([&](SizeId id) { return plan.sample_size(id); },
                       static_cast<std::int64_t>(plan.target.costs->multiprocessors));
}

Grid planned_grid(const Plan& plan, const Kernel& kernel) {
  const Launches launches = launches_of(kernel);
  Grid grid{.splits = planned_value(plan, launches.splits)};
  for (const EntryLaunch& entry : launches.entries) {
    (entry.suffix.empty() ? grid.blocks : grid.merge_blocks) = planned_value(plan, entry.blocks);
  }
  return grid;
}

}  // namespace perch
