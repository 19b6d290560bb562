#include "planner/launch/blocks.h"

#include <algorithm>

#include "planner/cost/launch.h"
#include "planner/plan/costs.h"

namespace perch::planner {
namespace {

// Left alone, the compiler may take so many registers that a persistent grid runs in two waves. A
// kernel with little work and few accumulators can be held to its share without spills.
bool can_keep_all_resident(const Kernel& kernel, const Work& work, const Target& target) {
  const Costs& costs = *target.costs;
  const Launch& launch = kernel.launch;
  return work.flat && launch.blocks_per_sm > 1 && work.per_element() <= costs.resident_work &&
         static_cast<double>(kernel.accumulators.size()) <= costs.resident_accumulators &&
         costs.resident_registers * launch.threads * launch.blocks_per_sm <=
             static_cast<double>(target.limits.registers_per_sm);
}

}  // namespace

Plan choose_blocks(Plan plan, const PlanRequest& request) {
  const Costs& costs = *plan.target.costs;
  for (Kernel& kernel : plan.kernels) {
    Launch& launch = kernel.launch;
    if (kernel.schedule != Schedule::flat) {
      // Blocks that stage tables must last long enough to repay that.
      if (static_cast<double>(kernel.shared_bytes) > costs.axis_staged_bytes) {
        launch.most_blocks = static_cast<std::int64_t>(costs.axis_blocks);
      }
      continue;
    }
    const Work work = work_of(kernel, plan, request.passes.vectorize);
    launch = choose_launch(work, kernel.shared_bytes, plan.target);
    if (kernel.parts > 1) {
      // With one element a vector, a warp's stores of one channel touch the fewest sectors.
      launch.vectors =
          std::min(launch.elements_per_thread(), static_cast<std::int32_t>(costs.most_vectors));
      launch.vector_width = 1;
      launch.blocks_per_sm = std::max(launch.blocks_per_sm, 1);
    } else if (kernel.shared_bytes > 0 && !launch.is_persistent() &&
               repays_staging(launch, work, kernel.shared_bytes,
                              costs.half_block_factor * costs.staging_ratio)) {
      launch.threads /= 2;  // staging ends in a barrier, at which a smaller block waits less
    }
    launch.all_resident = can_keep_all_resident(kernel, work, plan.target);
  }
  return plan;
}

}  // namespace perch::planner
