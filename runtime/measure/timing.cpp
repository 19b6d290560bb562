#include "runtime/measure/timing.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>

#include "core/base/system/cores.h"
#include "core/base/types/types.h"
#include "runtime/inspect/inspect.h"

namespace perch::measure {
namespace {

constexpr int timed_rounds = 17;
constexpr double batch_microseconds = 1000;
// A trial this many times slower than the best, and slower than a batch, is timed only once.
constexpr double hopeless_factor = 3;

// A value that changes often, and the two contents that it takes in turn.
struct ChangingValue {
  std::string name;
  std::array<Array, 2> contents;
};

// A float's first element moves by a thousandth. Other values may be counts or masks, and stay.
Array nudged(const Parameter& parameter) {
  Array other = Array::copy_of(parameter.value.view());
  const Type type = other.type();
  if (!is_float(type) || other.size() == 0) return other;
  const auto first =
      from_word<double>(convert(load_word(other.view().data, type, 0), type, Type::f64));
  const double step = first == 0 ? 1e-3 : std::abs(first) * 1e-3;
  const double next = first + step <= parameter.highest ? first + step : first - step;
  if (next >= parameter.lowest) {
    store_word(other.view().data, type, 0, convert(to_word(next), Type::f64, type));
  }
  return other;
}

std::vector<ChangingValue> changing_values(const Trial& trial) {
  const Graph graph = graph_of(trial.pipeline);
  const std::vector<std::size_t>& frozen = trial.plan->frozen;
  std::vector<ChangingValue> values;
  for (std::size_t index = 0; index < graph.parameters.size(); ++index) {
    const Parameter& parameter = graph.parameters[index];
    if (parameter.changes != Changes::often || !parameter.value ||
        std::find(frozen.begin(), frozen.end(), index) != frozen.end()) {
      continue;
    }
    values.push_back({parameter.name, {nudged(parameter), Array::copy_of(parameter.value.view())}});
  }
  return values;
}

// The outputs of every experiment, which lie over each other in one block of memory.
class SharedOutputs {
 public:
  SharedOutputs(std::span<Experiment> experiments, const Workbench& workbench) {
    constexpr std::int64_t alignment = 512;
    std::vector<std::vector<std::int64_t>> offsets;
    std::int64_t most = 0;
    for (Experiment& experiment : experiments) {
      outputs_.push_back(experiment.trials[0].pipeline.outputs(experiment.inputs));
      std::int64_t end = 0;
      offsets.emplace_back();
      for (const Description& output : outputs_.back()) {
        offsets.back().push_back(end);
        const std::int64_t count = View{.shape = output.shape.value_or(Dims{})}.size();
        end +=
            (count * static_cast<std::int64_t>(size_of(output.type)) / alignment + 1) * alignment;
      }
      most = std::max(most, end);
    }
    memory_ = workbench.allocate(Type::u8, {most});
    views_.resize(outputs_.size());
    for (std::size_t index = 0; index < outputs_.size(); ++index) {
      for (const Description& output : outputs_[index]) {
        View view = memory_.view();
        view.data = static_cast<std::byte*>(view.data) + offsets[index][views_[index].size()];
        view.type = output.type;
        view.shape = output.shape.value_or(Dims{});
        views_[index].push_back({output.name, view});
      }
    }
  }

  [[nodiscard]] bool on_device() const { return memory_.view().memory == Memory::device; }
  [[nodiscard]] NamedViews of(std::size_t experiment) const { return views_[experiment]; }

 private:
  std::vector<std::vector<Description>> outputs_;
  std::vector<std::vector<NamedView>> views_;
  Array memory_;
};

// A first run compiles. On a GPU the runs themselves still take turns, in the default stream.
void run_each_once(std::span<Experiment> experiments, const SharedOutputs& outputs) {
  std::vector<std::pair<std::size_t, Trial*>> jobs;
  for (std::size_t index = 0; index < experiments.size(); ++index) {
    for (Trial& trial : experiments[index].trials) jobs.emplace_back(index, &trial);
  }
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t job = next++; job < jobs.size(); job = next++) {
      const auto [index, trial] = jobs[job];
      trial->pipeline.run_into(experiments[index].inputs, outputs.of(index));
    }
  };
  const std::size_t threads = outputs.on_device() ? usable_core_count() : 1;
  std::vector<std::future<void>> helpers;
  for (std::size_t thread = 1; thread < std::min(threads, jobs.size()); ++thread) {
    helpers.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

// Runs one trial again and again.
class TrialRunner {
 public:
  TrialRunner(Trial& trial, NamedViews inputs, NamedViews outputs)
      : pipeline_(trial.pipeline),
        inputs_(inputs),
        outputs_(outputs),
        values_(changing_values(trial)) {
    for (const ChangingValue& value : values_) handles_.push_back(pipeline_.handle(value.name));
  }

  double microseconds_each(int runs, const Workbench& workbench) {
    const double total = workbench.microseconds([&] {
      for (int run = 0; run < runs; ++run) {
        for (std::size_t index = 0; index < values_.size(); ++index) {
          pipeline_.set(handles_[index], values_[index].contents[turn_].view());
        }
        turn_ ^= 1U;
        pipeline_.run_into(inputs_, outputs_);
      }
    });
    return total / runs;
  }

 private:
  Pipeline& pipeline_;
  NamedViews inputs_;
  NamedViews outputs_;
  std::vector<ChangingValue> values_;
  std::vector<Pipeline::Handle> handles_;
  std::size_t turn_ = 0;
};

void time_experiment(Experiment& experiment, NamedViews outputs, const Workbench& workbench) {
  std::vector<Trial>& trials = experiment.trials;
  std::vector<TrialRunner> runners;
  runners.reserve(trials.size());
  for (Trial& trial : trials) {
    runners.emplace_back(trial, experiment.inputs, outputs);
    trial.microseconds = runners.back().microseconds_each(2, workbench);
  }
  const double hopeless =
      std::max(hopeless_factor * experiment.fastest().microseconds, batch_microseconds);

  std::vector<std::vector<double>> samples(trials.size());
  for (int round = 0; round < timed_rounds; ++round) {
    for (std::size_t index = 0; index < trials.size(); ++index) {
      double& time = trials[index].microseconds;
      if (round == 0 ? time > hopeless : samples[index].empty()) continue;
      const double runs = std::clamp(batch_microseconds / std::max(time, 1.0), 4.0, 400.0);
      time = runners[index].microseconds_each(static_cast<int>(runs), workbench);
      samples[index].push_back(time);
    }
  }
  for (std::size_t index = 0; index < trials.size(); ++index) {
    std::sort(samples[index].begin(), samples[index].end());
    if (!samples[index].empty()) trials[index].microseconds = samples[index][timed_rounds / 4];
  }
}

}  // namespace

void time_trials(std::span<Experiment> experiments, const Workbench& workbench) {
  const SharedOutputs outputs(experiments, workbench);
  run_each_once(experiments, outputs);
  for (std::size_t index = 0; index < experiments.size(); ++index) {
    time_experiment(experiments[index], outputs.of(index), workbench);
  }
}

}  // namespace perch::measure
