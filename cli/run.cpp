#include <memory>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input_files.h"
#include "cli/output_files.h"
#include "cli/pipeline_flags.h"
#include "cli/result_text.h"
#include "cli/step_times.h"
#include "core/source.h"

namespace perch::cli {
namespace {

struct RunFlags {
  PipelineFlags pipeline;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  bool json = false;
  bool profile = false;
};

void print_unwritten(const Results& results, const OutputFiles& files, bool json) {
  std::vector<Results::Entry> unwritten;
  for (const Results::Entry& result : results) {
    if (!files.holds(result.name)) unwritten.push_back(result);
  }
  const std::string text = json ? results_json(unwritten) : results_text(unwritten);
  if (files.uses_standard_output()) {
    print_aside(text);
  } else {
    print(text);
  }
}

int run_pipeline(const RunFlags& flags) {
  Pipeline pipeline = flags.pipeline.load();
  if (flags.profile && pipeline.device() == "cpu") {
    fail("--profile times kernels on a GPU, and this run is on the CPU");
  }
  const std::vector<InputSource> sources = find_inputs(pipeline, flags.inputs);
  OutputFiles files(pipeline, sources, flags.outputs);
  std::vector<NamedArray> inputs;
  inputs.reserve(sources.size());
  for (const InputSource& source : sources) inputs.push_back(read_input(source));
  const std::vector<NamedView> views = views_of(inputs);
  const Results results = pipeline.run(views);
  if (flags.profile) print_aside(step_times(pipeline, views));
  files.write(results, inputs);
  files.commit();
  print_unwritten(results, files, flags.json);
  return 0;
}

}  // namespace

Command run_command() {
  const auto flags = std::make_shared<RunFlags>();
  Options& options = flags->pipeline.options;
  return {
      "run", "Run a pipeline, and write or print its outputs",
      flags->pipeline.around({
          {"--in", &flags->inputs, "NAME=FILE",
           "Read an input: .npy, PNG or CSV (log.csv:volts picks a column)"},
          {"--out", &flags->outputs, "NAME=FILE", "Write an output; a,b=FILE.csv writes several"},
          {"--json", &flags->json, "", "Print the other outputs whole, as JSON"},
          {"--device", &options.device, "DEVICE", "auto (the default), cpu, cuda or cuda:N"},
          {"--threads", &options.threads, "N", "CPU threads; the default is every core"},
          {"--profile", &flags->profile, "", "Time each step on the GPU, against the copy rate"},
      }),
      [flags] { return run_pipeline(*flags); }};
}

}  // namespace perch::cli
