#include "planner/estimate/estimate.h"

#include <algorithm>
#include <limits>

#include "planner/cost/cost_model.h"
#include "planner/estimate/algorithm_cost.h"
#include "planner/estimate/kernel_cost.h"
#include "planner/estimate/traffic.h"
#include "planner/plan/chunk_plan.h"
#include "planner/plan/costs.h"

namespace perch::estimate {
namespace {

bool is_in_every_run(const Plan& plan, const Step& step) {
  return !step.setup || std::ranges::any_of(step.reads, [&](BufferId id) {
    return plan.buffers[id].changes == Changes::often;
  });
}

// A back end frees nothing between steps, so the peak is the sum.
double buffer_bytes(const Plan& plan) {
  std::vector<bool> is_copied(plan.buffers.size());
  for (const Step& step : plan.steps) {
    if (!step.is_kernel) {
      for (const BufferId id : step.reads) is_copied[id] = true;
      continue;
    }
    for (const Operand& operand : plan.kernels[step.index].operands) {
      if (is_in_memory(operand.placement)) is_copied[operand.buffer] = true;
    }
  }
  double bytes = 0;
  for (std::size_t id = 0; id < plan.buffers.size(); ++id) {
    const Buffer& buffer = plan.buffers[id];
    if (buffer.on_host() ? is_copied[id] : !buffer.in_registers) bytes += bytes_of(plan, buffer);
  }
  return bytes;
}

double chunked_microseconds(const ChunkPlan& chunks) {
  const auto time_of = [](const ChunkPass& pass) {
    return pass.plan ? estimate_run(*pass.plan).microseconds : 0;
  };
  double microseconds = time_of(chunks.epilogue);
  for (const ChunkPass& pass : chunks.passes)
    microseconds += static_cast<double>(chunks.chunk_count()) * time_of(pass);
  return microseconds;
}

}  // namespace

RunCost estimate_run(const Plan& plan) {
  RunCost run;
  double running = 0;
  double launches = 0;
  double bytes = buffer_bytes(plan);
  for (const Step& step : plan.steps) {
    const StepCost& cost = run.steps.emplace_back(
        step.is_kernel ? kernel_cost(plan, plan.kernels[step.index]) : algorithm_cost(plan, step));
    bytes += cost.workspace_bytes;
    if (!is_in_every_run(plan, step)) continue;
    running += cost.microseconds;
    launches += cost.launches;
  }
  // The host launches later steps while the earlier ones run.
  run.microseconds = planner::overlapped({running, launches * plan.target.costs->launch});
  if (plan.chunks && plan.chunks->is_cut()) {
    run.microseconds = chunked_microseconds(*plan.chunks);
    bytes = static_cast<double>(plan.chunks->bytes);
  }
  if (plan.target.is_gpu) run.device_bytes = whole_bytes(bytes);
  return run;
}

std::int64_t whole_bytes(double bytes) {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  return bytes < static_cast<double>(most) ? static_cast<std::int64_t>(bytes) : most;
}

}  // namespace perch::estimate
