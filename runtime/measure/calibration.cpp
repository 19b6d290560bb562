#include "runtime/measure/calibration.h"

#include <algorithm>

#include "core/base/text.h"
#include "planner/plan/size_class.h"
#include "runtime/engine/device.h"
#include "runtime/inspect/inspect.h"

namespace perch::measure {

std::vector<Probe> calibration_probes() {
  const auto length_of = [](SizeClass size) {
    return static_cast<std::int64_t>(typical_length(size));
  };
  const std::int64_t small = length_of(SizeClass::small);
  const std::int64_t medium = length_of(SizeClass::medium);
  const std::int64_t large = length_of(SizeClass::large);
  constexpr Changes often = Changes::often;
  constexpr Changes rarely = Changes::rarely;

  std::vector<Probe> probes;
  const auto add = [&](Pattern pattern, std::initializer_list<std::int64_t> sizes,
                       std::int64_t length, Changes changes, int repeats = 1) {
    for (const std::int64_t entries : sizes)
      probes.push_back({pattern, {entries}, length, changes, repeats});
  };
  add(Pattern::divergent, {16, 256, 1024, 4096, 16384, 49152, 262144}, large, rarely);
  add(Pattern::divergent, {256, 1024, 32768}, large, rarely, 4);
  add(Pattern::divergent, {16, 1024, 4096, 32768}, medium, rarely);
  add(Pattern::divergent, {16, 1024, 16384}, small, rarely);
  add(Pattern::divergent, {16, 256, 4096}, small, often);
  add(Pattern::divergent, {16, 256}, medium, often);
  add(Pattern::swept, {16, 128}, large, rarely);
  add(Pattern::swept, {16, 256, 4096}, medium, rarely);
  add(Pattern::swept, {64, 1024}, medium, often);
  add(Pattern::swept, {16, 256, 4096}, small, rarely);
  add(Pattern::swept, {64, 1024}, small, often);
  add(Pattern::warp_uniform, {256, 4096}, large, rarely);
  add(Pattern::warp_uniform, {1024, 4096}, medium, often);
  add(Pattern::warp_uniform, {4096}, medium, rarely);
  add(Pattern::warp_uniform, {256}, small, often);
  add(Pattern::uniform, {2}, small, often);
  add(Pattern::uniform, {2}, small, rarely);
  add(Pattern::uniform, {2}, large, often);
  // These two are bound by arithmetic.
  probes.push_back({Pattern::uniform, {1}, large, rarely, 1, "log(log(f64(x) + 3) + 3)"});
  probes.push_back({Pattern::uniform, {1}, large, rarely, 1, "log(log(log(x + 3) + 3) + 3) ** x"});
  return probes;
}

TimedProbes::TimedProbes(std::span<const Probe> probes, const Options& options) {
  std::vector<Pipeline> pipelines;
  std::int64_t longest = 0;
  for (const Probe& probe : probes) {
    pipelines.push_back(make_pipeline(probe_graph(probe), options));
    longest = std::max(longest, View{.shape = probe_shape(probe)}.size());
  }
  const Workbench workbench(pipelines.at(0).device());
  card = workbench.card();
  data = workbench.random(Type::f32, {longest}, 0, 0);

  constexpr std::size_t most_values = 4;
  for (std::size_t index = 0; index < probes.size(); ++index) {
    View x = data.view();
    x.shape = probe_shape(probes[index]);
    experiments.emplace_back(pipelines[index], std::vector<NamedView>{{"x", x}});
    experiments.back().add_placements(most_values);
  }
  time_trials(experiments, workbench);
}

Fit calibrate(const cuda::DeviceInfo& device) {
  const TimedProbes timed(calibration_probes(), {.device = fmt::format("cuda:{}", device.index),
                                                 .arch = fmt::format("sm_{}", device.capability)});
  std::vector<std::vector<Observation>> groups;
  for (const Experiment& experiment : timed.experiments) {
    groups.emplace_back();
    for (const Trial& trial : experiment.trials)
      groups.back().push_back({*trial.plan, trial.microseconds});
  }

  Target start = at_own_rates(with_figures(groups[0][0].plan.target, card_of(device)));
  start.card = device.name;
  start.cards.clear();
  start.note.clear();
  start.measured = true;
  return fit_costs(start, std::move(groups));
}

}  // namespace perch::measure
