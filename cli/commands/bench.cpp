#include <algorithm>
#include <cmath>
#include <memory>

#include "cli/commands/commands.h"
#include "cli/commands/file_flags.h"
#include "cli/commands/pipeline_flags.h"
#include "cli/flag_values.h"
#include "cli/print/console.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "planner/explain/text_layout.h"
#include "planner/explain/wording.h"
#include "runtime/engine/device.h"
#include "runtime/files/input_files.h"
#include "runtime/inspect/inspect.h"
#include "runtime/measure/timing.h"

namespace perch::cli {
namespace {

struct BenchFlags {
  PipelineFlags pipeline;
  std::vector<std::string> files;
  std::vector<std::string> shapes;
  std::vector<std::string> profiles;
  bool json = false;
};

// Wide integers are taken for indices, which should not all clamp to a table's ends.
std::int64_t random_bound(Type type, const Graph& graph) {
  std::int64_t bound = 0;
  for (const Parameter& parameter : graph.parameters) {
    if (!parameter.is_table || size_of(type) < 4) continue;
    bound = std::max(bound, parameter.value ? parameter.value.size() : parameter.formula_size);
  }
  return bound;
}

// Each input from --in, else at random in the shape that --shape gives, else from the pipeline's
// own file, else at random in the shape that a plan assumes.
std::vector<NamedArray> bench_inputs(const Pipeline& pipeline, const BenchFlags& flags,
                                     const measure::Workbench& workbench) {
  const Graph graph = graph_of(pipeline);
  PlanQuery query;
  for (const auto& [name, shape] : parse_assignments("--shape", flags.shapes)) {
    query.shapes[name] = parse_shape(shape);
  }
  std::vector<NamedArray> arrays;
  for (files::InputSource& source :
       files::find_inputs(pipeline, input_files(pipeline, flags.files))) {
    source.warn = print_warning;
    const std::string& name = source.input.name;
    const bool shaped = query.shapes.contains(name);
    if (parse_assignments("--in", flags.files).contains(name) && shaped)
      fail(cat(quote(name), " has both --in and --shape"));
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
    print_aside(cat("note: ", quote(port.name), " is random, of shape ", shape, "\n"));
  }
  return arrays;
}

void add_rivals(measure::Experiment& experiment, const Options& options, const BenchFlags& flags) {
  if (!options.passes_off.empty()) {
    Options all_on = options;
    all_on.passes_off.clear();
    all_on.place.clear();  // they may name values that only exist with a pass off
    experiment.add("every pass on, no --place", all_on);
  }
  for (const std::string& profile : split_lists(flags.profiles)) {
    Options other = options;
    other.arch = profile;
    experiment.add(cat("planned for ", profile), other);
  }
  if (!flags.profiles.empty()) return;
  constexpr std::size_t most_values = 12;
  if (const std::size_t left_out = experiment.add_placements(most_values); left_out > 0) {
    print_aside(cat("note: the ", left_out, " least read values are only moved all together\n"));
  }
}

std::string trials_text(const measure::Experiment& experiment, const std::string& card) {
  const measure::Trial& planned = experiment.trials[0];
  std::vector<explain::Row> rows{{"trial", "places", "time", "against the plan"}};
  for (const measure::Trial& trial : experiment.trials) {
    rows.push_back({trial.label, measure::places_text(*trial.plan),
                    explain::time_text(trial.microseconds),
                    cat(std::round(100 * trial.microseconds / planned.microseconds) / 100, "x")});
  }
  return cat("One run on ", card, ", launch and uploads included:\n\n",
             join(explain::aligned(rows), ""),
             "\nFastest: ", explain::printable(experiment.fastest().label), "\n");
}

int bench_pipeline(const BenchFlags& flags) {
  const Pipeline pipeline = flags.pipeline.load();
  const Options& options = options_of(pipeline);
  if (pipeline.device() == "cpu" && lower_case(options.device) != "cpu") {
    fail_machine(cat("there is no GPU to time: ", Device(options).why_no_gpu()),
                 "`perch plan` predicts each place's time, and --device cpu times the CPU.");
  }
  const measure::Workbench workbench(pipeline.device());
  const std::vector<NamedArray> inputs = bench_inputs(pipeline, flags, workbench);
  measure::Experiment experiment(pipeline, files::views_of(inputs));
  add_rivals(experiment, options, flags);
  measure::time_trials({&experiment, 1}, workbench);

  Json json = Json::object().set("format", 1).set("card", workbench.card());
  print(flags.json ? json.set("trials", measure::trials_json(experiment)).text(2) + "\n"
                   : trials_text(experiment, workbench.card()));
  return 0;
}

}  // namespace

Command bench_command() {
  const auto flags = std::make_shared<BenchFlags>();
  return {"bench", "Time the plan against each other legal placement on this GPU",
          flags->pipeline.around({
              {"--in", &flags->files, "NAME=FILE", "Read an input from this file"},
              {"--shape", &flags->shapes, "NAME=SHAPE", "Use random data of this shape"},
              {"--against", &flags->profiles, "LIST",
               "Time the plans of these profiles, in place of other placements"},
              {"--device", &flags->pipeline.options.device, "NAME", "cuda, cuda:N or cpu"},
              {"--json", &flags->json, "", "Print the times as JSON"},
          }),
          [flags] { return bench_pipeline(*flags); }};
}

}  // namespace perch::cli
