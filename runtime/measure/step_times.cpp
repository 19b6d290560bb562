#include "runtime/measure/step_times.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "backends/cuda/memory.h"
#include "core/base/text.h"
#include "planner/explain/summary.h"
#include "planner/explain/text_layout.h"
#include "planner/explain/wording.h"
#include "runtime/engine/engine.h"
#include "runtime/inspect/inspect.h"

namespace perch::measure {
namespace {

// Bytes read plus bytes written in a millisecond, for a copy that is far larger than the cache.
double measure_copy_rate(const Device& device) {
  const cuda::Context& context = *device.context();
  const auto bytes = std::min<std::int64_t>(512 << 20, cuda::device_of(context).memory_bytes / 16);
  const auto source = device.allocate(bytes, nullptr);
  const auto copy = device.allocate(bytes, nullptr);
  double fastest = std::numeric_limits<double>::infinity();
  for (int round = 0; round < 5; ++round) {
    fastest =
        std::min(fastest, cuda::time_on_device(context, nullptr, [&] {
                   cuda::copy_on_device(context, copy->data(), source->data(), bytes, nullptr);
                 }));
  }
  return 2 * static_cast<double>(bytes) / fastest;
}

StepTimes::Entry timed_step(const Plan& plan, const Step& step, double milliseconds) {
  if (!step.is_kernel) {
    const Algorithm& algorithm = plan.algorithms[step.index];
    return {std::string(name_of(algorithm.kind)), milliseconds, -1, algorithm.op};
  }
  const Kernel& kernel = plan.kernels[step.index];
  return {kernel.name, milliseconds, explain::summarize(plan, {}).kernels[step.index].bytes_moved,
          join(kernel.ops, ", ")};
}

explain::Row step_row(const StepTimes::Entry& step, double copy_rate) {
  const std::string time = explain::time_text(1000 * step.milliseconds);
  if (step.bytes < 0) return {step.name, time, "", "", explain::printable(step.ops)};
  const double rate =
      step.milliseconds > 0 ? static_cast<double>(step.bytes) / step.milliseconds : 0;
  return {step.name, time, bytes_text(step.bytes),
          fmt::format("{}%", std::llround(100 * rate / copy_rate)), explain::printable(step.ops)};
}

}  // namespace

StepTimes::StepTimes(Pipeline& pipeline) : pipeline_(pipeline) {
  set_profiler(pipeline, [this](const Plan& plan, const Step& step, double milliseconds) {
    steps_.push_back(timed_step(plan, step, milliseconds));
  });
}

StepTimes::~StepTimes() { set_profiler(pipeline_, nullptr); }

std::string StepTimes::take_text() {
  if (steps_.empty()) return "";
  const Device& device = detail::Engine::of(pipeline_).shared().device;
  const double copy_rate = measure_copy_rate(device);
  std::vector<explain::Row> rows{{"step", "time", "moved", "of copy rate", "nodes"}};
  for (const Entry& step : std::exchange(steps_, {})) rows.push_back(step_row(step, copy_rate));
  return fmt::format("{} copies {} GB/s, read plus written\n{}",
                     cuda::device_of(*device.context()).name, std::llround(copy_rate / 1e6),
                     join(explain::aligned(rows), ""));
}

}  // namespace perch::measure
