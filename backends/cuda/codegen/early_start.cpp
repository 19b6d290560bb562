#include "backends/cuda/codegen/early_start.h"

#include <algorithm>

namespace perch::cuda {
namespace {

auto step_of(const Plan& plan, const Kernel& kernel) {
  return std::find_if(plan.steps.begin(), plan.steps.end(), [&](const Step& step) {
    return step.is_kernel && plan.kernels[step.index].name == kernel.name;
  });
}

}  // namespace

bool is_setup(const Plan& plan, const Kernel& kernel) { return step_of(plan, kernel)->setup; }

bool may_start_early(const Plan& plan, const Kernel& kernel) {
  const auto step = step_of(plan, kernel);
  if (step == plan.steps.begin() || step->setup || kernel.form != Kernel::Form::flat) return false;
  const Step& previous = *std::prev(step);
  // One without elements is not launched, and the kernel before it may be writing an input.
  return previous.setup && previous.is_kernel &&
         plan.fixed_size(plan.kernels[previous.index].count) > 0 &&
         std::all_of(kernel.operands.begin(), kernel.operands.end(), [&](const Operand& operand) {
           return operand.placement == Placement::shared ||
                  std::count(previous.writes.begin(), previous.writes.end(), operand.buffer) == 0;
         });
}

}  // namespace perch::cuda
