#include "planner/launch/early_start.h"

#include <algorithm>

namespace perch::planner {
namespace {

bool may_overlap(const Plan& plan, const Step& previous, const Kernel& kernel) {
  // One without elements is not launched, and the kernel before it may be writing an input.
  return previous.setup && previous.is_kernel &&
         plan.fixed_size(plan.kernels[previous.index].count) > 0 &&
         std::all_of(kernel.operands.begin(), kernel.operands.end(), [&](const Operand& operand) {
           return operand.placement == Placement::shared ||
                  std::count(previous.writes.begin(), previous.writes.end(), operand.buffer) == 0;
         });
}

}  // namespace

Plan start_early(Plan plan) {
  constexpr int first_capability = 90;
  if (plan.target.capability < first_capability) return plan;
  for (std::size_t at = 0; at < plan.steps.size(); ++at) {
    const Step& step = plan.steps[at];
    if (!step.is_kernel) continue;
    Kernel& kernel = plan.kernels[step.index];
    if (kernel.schedule != Schedule::flat) continue;
    kernel.launch.lets_next_start = step.setup;
    kernel.launch.starts_early =
        at > 0 && !step.setup && may_overlap(plan, plan.steps[at - 1], kernel);
  }
  return plan;
}

}  // namespace perch::planner
