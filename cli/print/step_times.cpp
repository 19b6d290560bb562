#include "cli/print/step_times.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/cuda/memory.h"
#include "core/base/text.h"
#include "planner/explain/summary.h"
#include "planner/explain/text_layout.h"
#include "planner/explain/wording.h"
#include "runtime/engine/engine.h"
#include "runtime/inspect/inspect.h"

namespace perch::cli {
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

explain::Row step_row(const Plan& plan, const Step& step, double milliseconds, double copy_rate) {
  const std::string time = explain::time_text(1000 * milliseconds);
  if (!step.is_kernel) {
    const Algorithm& algorithm = plan.algorithms[step.index];
    return {cat(name_of(algorithm.kind)), time, "", "", explain::printable(algorithm.op)};
  }
  const Kernel& kernel = plan.kernels[step.index];
  const std::int64_t bytes = explain::summarize(plan, {}).kernels[step.index].bytes_moved;
  const double share = milliseconds > 0 ? static_cast<double>(bytes) / milliseconds / copy_rate : 0;
  return {kernel.name, time, bytes_text(bytes), cat(std::llround(100 * share), '%'),
          explain::printable(join(kernel.ops, ", "))};
}

}  // namespace

std::string step_times(Pipeline& pipeline, NamedViews inputs) {
  const Device& device = detail::Engine::of(pipeline).shared().device;
  const double copy_rate = measure_copy_rate(device);
  std::vector<explain::Row> rows{{"step", "time", "moved", "of copy rate", "nodes"}};
  Pipeline timed = pipeline;
  set_profiler(timed, [&](const Plan& plan, const Step& step, double milliseconds) {
    rows.push_back(step_row(plan, step, milliseconds, copy_rate));
  });
  static_cast<void>(timed.run(inputs));
  return cat(cuda::device_of(*device.context()).name, " copies ", std::llround(copy_rate / 1e6),
             " GB/s, read plus written\n", join(explain::aligned(rows), ""));
}

}  // namespace perch::cli
