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

// A block takes so many tasks at a time.
GridFormula task_blocks(const Kernel& kernel, std::int64_t tasks_each = 1) {
  const GridFormula tasks = GridFormula::size(kernel.grid.at(GridSize::tasks));
  return min(tasks_each > 1 ? groups_of(tasks_each, tasks) : tasks, kernel.launch.most_blocks);
}

Launches team_launches(const Kernel& kernel) {
  const GridFormula blocks = task_blocks(kernel);
  if (kernel.teams.hold_rows) return {.entries = {{.blocks = blocks}}};
  const GridFormula splits = GridFormula::size(kernel.grid.at(GridSize::splits));
  if (!kernel.carried.empty()) return {.entries = {{.blocks = blocks}}, .splits = splits};
  if (kernel.schedule == Schedule::march) {
    return {.entries = {{.suffix = "_totals", .blocks = where(splits > 1, blocks, 0)},
                        {.blocks = blocks}},
            .splits = splits};
  }
  const GridFormula results = GridFormula::size(kernel.result_count);
  const GridFormula merge_blocks = where(splits > kernel.teams.most_thread_merges, results,
                                         groups_of(kernel.launch.threads, results));
  return {.entries = {{.blocks = blocks},
                      {.suffix = "_finish",
                       .blocks = where(splits > 1, merge_blocks, 0),
                       .takes_shared_memory = false}},
          .splits = splits};
}

}  // namespace

Launches launches_of(const Kernel& kernel) {
  switch (kernel.schedule) {
    case Schedule::flat: break;
    case Schedule::rows:
    case Schedule::march: return team_launches(kernel);
    case Schedule::window:
      return {.entries = {{.blocks = task_blocks(kernel, kernel.launch.threads / warp_threads)}}};
    case Schedule::transposing: return {.entries = {{.blocks = task_blocks(kernel)}}};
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
