#include "backends/cpu/host_twins.h"

#include "core/base/text.h"
#include "core/ir/native/native_op.h"

namespace perch::cpu {

void require_host_twins(const Plan& plan) {
  const auto check = [&](const NativeOp& op, const Step& step) {
    if (op.has_twin()) return;
    fail(plan.buffers[step.writes[0]].span,
         fmt::format("op {} cannot run on the CPU: its {} has no host twin", quote(op.name),
                     op.is_callback ? "callback" : "device function"),
         "run the pipeline on a GPU, or give the op a twin.");
  };
  for (const Step& step : plan.steps) {
    if (!step.is_kernel) {
      if (const auto& op = plan.algorithms[step.index].native) check(*op, step);
      continue;
    }
    const Kernel& kernel = plan.kernels[step.index];
    for (const Instruction& instruction : kernel.body) {
      if (instruction.prim == Prim::call) check(*kernel.natives[instruction.immediate], step);
    }
  }
}

}  // namespace perch::cpu
