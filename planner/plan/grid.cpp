#include "planner/plan/grid.h"

#include <algorithm>

#include "planner/plan/costs.h"

namespace perch {
namespace {

constexpr std::int64_t groups_of(std::int64_t size, std::int64_t items) {
  return (items + size - 1) / size;
}

Grid flat_grid(const Kernel& kernel, std::int64_t count, std::int64_t multiprocessors) {
  const Launch& launch = kernel.launch;
  const std::int64_t tile = launch.tile_length();
  std::int64_t blocks = launch.is_tiled()
                            ? std::max(count / tile, groups_of(launch.threads, count % tile))
                            : groups_of(launch.threads, count);
  if (launch.is_persistent()) {
    const std::int64_t resident = launch.blocks_per_sm * multiprocessors;
    blocks = std::min(blocks, std::max<std::int64_t>(resident / kernel.parts, 1));
  }
  blocks *= kernel.parts;
  if (kernel.reduces()) blocks = std::max<std::int64_t>(blocks, 1);
  // In the final merge, each thread takes the partials of one block.
  if (!kernel.accumulators.empty()) blocks = std::min<std::int64_t>(blocks, launch.threads);
  return {.blocks = blocks};
}

// The generated kernel works out `splits` by the same formula.
Grid rows_grid(const Kernel& kernel, std::int64_t count, std::int64_t results) {
  if (results == 0) return {};
  const RowSplit& split = kernel.split;
  const std::int64_t threads = kernel.launch.threads;
  const std::int64_t most = count / results / (split.team_threads * split.least_thread_elements);
  Grid grid{.splits = std::max<std::int64_t>(std::min(split.wanted_teams / results, most), 1)};
  grid.blocks =
      std::min(groups_of(threads, results * grid.splits * split.team_threads), split.most_blocks);
  if (grid.splits > 1) {
    grid.merge_blocks =
        grid.splits > split.most_thread_merges ? results : groups_of(threads, results);
  }
  return grid;
}

}  // namespace

Grid grid_of(const Kernel& kernel, std::int64_t count, std::int64_t results,
             std::int64_t multiprocessors) {
  return kernel.schedule() == Schedule::flat ? flat_grid(kernel, count, multiprocessors)
                                             : rows_grid(kernel, count, results);
}

Grid planned_grid(const Plan& plan, const Kernel& kernel) {
  return grid_of(kernel, plan.sample_size(kernel.count),
                 kernel.schedule() == Schedule::flat ? 1 : plan.sample_size(kernel.result_count),
                 static_cast<std::int64_t>(plan.target.costs->multiprocessors));
}

}  // namespace perch
