#include "planner/launch/row_splits.h"

#include "planner/plan/costs.h"

namespace perch::planner {

Plan split_rows(Plan plan) {
  constexpr std::int32_t warp_threads = 32;
  constexpr std::int64_t largest_grid = std::int64_t{1} << 30;
  const Costs& costs = *plan.target.costs;
  for (Kernel& kernel : plan.kernels) {
    if (kernel.schedule() != Schedule::rows) continue;
    // Whichever reads memory in order.
    const bool by_warp = kernel.form == Kernel::Form::rows;
    // Blocks that stage tables must last long enough to repay that.
    const bool stages = static_cast<double>(kernel.shared_bytes) > costs.axis_staged_bytes;
    kernel.split = {
        .team_threads = by_warp ? warp_threads : 1,
        .wanted_teams =
            static_cast<std::int64_t>(by_warp ? costs.axis_warps : costs.axis_single_threads),
        .least_thread_elements = static_cast<std::int64_t>(costs.axis_thread_elements),
        .most_thread_merges = static_cast<std::int64_t>(costs.axis_thread_merges),
        .most_blocks = stages ? static_cast<std::int64_t>(costs.axis_blocks) : largest_grid};
  }
  return plan;
}

}  // namespace perch::planner
