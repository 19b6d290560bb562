#include "runtime/measure/bench.h"

#include <algorithm>
#include <cmath>

#include "core/base/json.h"
#include "core/base/text.h"
#include "planner/explain/text_layout.h"
#include "planner/explain/wording.h"
#include "runtime/engine/device.h"
#include "runtime/files/input_files.h"
#include "runtime/inspect/inspect.h"
#include "runtime/measure/timing.h"

namespace perch::measure {
namespace {

// Wide integers are taken for indices, which should not all clamp to a table's ends.
std::int64_t random_bound(Type type, const Graph& graph) {
  std::int64_t bound = 0;
  for (const Parameter& parameter : graph.parameters) {
    if (!parameter.is_table || size_of(type) < 4) continue;
    bound = std::max(bound, parameter.value ? parameter.value.size() : parameter.formula_size);
  }
  return bound;
}

// Each input from its given file, else at random in its given shape, else from the pipeline's
// own file, else at random in the shape that a plan assumes.
std::vector<NamedArray> bench_inputs(const Pipeline& pipeline, const BenchRequest& request,
                                     const Workbench& workbench) {
  const Graph graph = graph_of(pipeline);
  PlanQuery query{.shapes = request.shapes};
  std::vector<NamedArray> arrays;
  for (files::InputSource& source : files::find_inputs(pipeline, request.files)) {
    source.warn = options_of(pipeline).on_warning;
    const std::string& name = source.input.name;
    const bool shaped = query.shapes.contains(name);
    arrays.push_back({name});
    if (source.spec.empty() || shaped) continue;
    const Array values = read_input(source).values;
    query.shapes[name] = values.shape();
    arrays.back().values = workbench.filled(values, values.shape());
  }

  const Plan plan = plans_of(pipeline, query).at(0);
  for (std::size_t index = 0; index < plan.input_count; ++index) {
    const Port& port = plan.ports[index];
    const auto array = std::find_if(arrays.begin(), arrays.end(),
                                    [&](const NamedArray& each) { return each.name == port.name; });
    if (array == arrays.end() || array->values) continue;
    const Buffer& buffer = plan.buffers[port.buffer];
    Dims shape;
    for (const SizeId extent : buffer.shape) shape.push_back(plan.sample_size(extent));
    array->values = workbench.random(buffer.type, shape, random_bound(buffer.type, graph), index);
    request.on_note(fmt::format("{} is random, of shape {}", quote(port.name), shape));
  }
  return arrays;
}

void add_alternatives(Experiment& experiment, const Options& options, const BenchRequest& request) {
  if (!options.passes_off.empty()) {
    Options all_on = options;
    all_on.passes_off.clear();
    all_on.place.clear();  // they may name values that only exist with a pass off
    experiment.add("every pass on, no --place", all_on);
  }
  for (const std::string& profile : request.profiles) {
    Options other = options;
    other.arch = profile;
    experiment.add(fmt::format("planned for {}", profile), other);
  }
  if (!request.profiles.empty()) return;
  constexpr std::size_t most_values = 12;
  if (const std::size_t left_out = experiment.add_placements(most_values); left_out > 0) {
    request.on_note(fmt::format("the {} least read values are only moved all together", left_out));
  }
}

std::string trials_text(const Experiment& experiment, const std::string& card) {
  const Trial& planned = experiment.trials[0];
  std::vector<explain::Row> rows{{"trial", "places", "time", "against the plan"}};
  for (const Trial& trial : experiment.trials) {
    rows.push_back(
        {trial.label, places_text(*trial.plan), explain::time_text(trial.microseconds),
         fmt::format("{}x", std::round(100 * trial.microseconds / planned.microseconds) / 100)});
  }
  return fmt::format("One run on {}, launch and uploads included:\n\n{}\nFastest: {}\n", card,
                     join(explain::aligned(rows), ""),
                     explain::printable(experiment.fastest().label));
}

}  // namespace

BenchReport bench(const Pipeline& pipeline, const BenchRequest& request) {
  const Options& options = options_of(pipeline);
  if (pipeline.device() == "cpu" && lower_case(options.device) != "cpu") {
    fail_machine(fmt::format("there is no GPU to time: {}", Device(options).why_no_gpu()),
                 "`perch plan` predicts each place's time, and --device cpu times the CPU.");
  }
  const Workbench workbench(pipeline.device());
  const std::vector<NamedArray> inputs = bench_inputs(pipeline, request, workbench);
  Experiment experiment(pipeline, files::views_of(inputs));
  add_alternatives(experiment, options, request);
  time_trials({&experiment, 1}, workbench);

  Json json = Json::object().set("format", 1).set("card", workbench.card());
  json.set("trials", trials_json(experiment));
  return {trials_text(experiment, workbench.card()), json.text(2) + "\n"};
}

}  // namespace perch::measure
