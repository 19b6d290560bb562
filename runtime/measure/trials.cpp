#include "runtime/measure/trials.h"

#include <algorithm>

#include "core/base/text.h"
#include "planner/placement/placement_search.h"
#include "runtime/inspect/inspect.h"

namespace perch::measure {
namespace {

std::vector<Placement> all_places(const Plan& plan) {
  std::vector<Placement> places;
  for (const Kernel& kernel : plan.kernels) {
    for (const Operand& operand : kernel.operands) {
      if (operand.placed && !operand.written) places.push_back(operand.placement);
    }
  }
  return places;
}

// The names of the placed values, from the most read.
std::vector<std::string> movable_values(const Plan& plan) {
  std::vector<double> reads(plan.buffers.size());
  std::vector<std::size_t> buffers;
  for (const Kernel& kernel : plan.kernels) {
    for (const Operand& operand : kernel.operands) {
      if (!operand.placed || operand.written) continue;
      if (reads[operand.buffer] == 0) buffers.push_back(operand.buffer);
      reads[operand.buffer] +=
          1 + (operand.pattern == Pattern::uniform ? 0 : operand.reads * kernel.typical_count);
    }
  }
  std::stable_sort(buffers.begin(), buffers.end(),
                   [&](std::size_t a, std::size_t b) { return reads[a] > reads[b]; });
  std::vector<std::string> names;
  names.reserve(buffers.size());
  for (const std::size_t buffer : buffers) names.push_back(plan.buffers[buffer].name);
  return names;
}

}  // namespace

Experiment::Experiment(const Pipeline& pipeline, std::vector<NamedView> views)
    : inputs(std::move(views)) {
  trials.push_back({"as planned", pipeline});
  trials[0].plan = plan_for(trials[0].pipeline, inputs);
}

void Experiment::add(std::string label, Options options) {
  options.on_warning = nullptr;
  Trial trial{std::move(label), with_options(trials[0].pipeline, std::move(options))};
  trial.plan = plan_for(trial.pipeline, inputs);
  trials.push_back(std::move(trial));
}

std::size_t Experiment::add_placements(std::size_t most_values) {
  const Options planned = options_of(trials[0].pipeline);
  const std::vector<std::string> names = movable_values(*trials[0].plan);
  std::vector<std::vector<Placement>> tried{all_places(*trials[0].plan)};

  const auto add_pinned = [&](std::string_view what, std::span<const std::string> pinned) {
    for (const Placement space : planner::memory_spaces) {
      Options options = planned;
      for (const std::string& name : pinned) options.place[name] = name_of(space);
      try {
        add(fmt::format("{} in {}", what, name_of(space)), std::move(options));
      } catch (const Error& error) {
        if (error.kind() == Error::Kind::input) continue;  // not a legal place for it
        throw;
      }
      std::vector<Placement> places = all_places(*trials.back().plan);
      if (std::find(tried.begin(), tried.end(), places) != tried.end()) {
        trials.pop_back();
      } else {
        tried.push_back(std::move(places));
      }
    }
  };
  const std::size_t moved = std::min(names.size(), most_values);
  for (std::size_t index = 0; index < moved; ++index) add_pinned(names[index], {&names[index], 1});
  if (names.size() > 1) add_pinned("every value", names);
  return names.size() - moved;
}

const Trial& Experiment::fastest() const {
  return *std::min_element(trials.begin(), trials.end(), [](const Trial& a, const Trial& b) {
    return a.microseconds < b.microseconds;
  });
}

std::string places_text(const Plan& plan) {
  std::vector<Placement> places = all_places(plan);
  constexpr std::size_t most_listed = 4;
  if (places.size() > most_listed) {
    std::sort(places.begin(), places.end());
    places.erase(std::unique(places.begin(), places.end()), places.end());
  }
  std::vector<std::string> names;
  names.reserve(places.size());
  for (const Placement place : places) names.emplace_back(name_of(place));
  return names.empty() ? "none" : join(names, "+");
}

Json trials_json(const Experiment& experiment) {
  Json trials = Json::array();
  for (const Trial& trial : experiment.trials) {
    trials.push(Json::object()
                    .set("trial", trial.label)
                    .set("places", places_text(*trial.plan))
                    .set("microseconds", trial.microseconds));
  }
  return trials;
}

}  // namespace perch::measure
