#include <memory>

#include "cli/commands/commands.h"
#include "cli/commands/file_flags.h"
#include "cli/commands/pipeline_flags.h"
#include "cli/flag_values.h"
#include "cli/print/console.h"
#include "core/base/source.h"
#include "core/base/text.h"
#include "runtime/measure/bench.h"

namespace perch::cli {
namespace {

struct BenchFlags {
  PipelineFlags pipeline;
  std::vector<std::string> files;
  std::vector<std::string> shapes;
  std::vector<std::string> profiles;
  bool json = false;
};

int bench_pipeline(const BenchFlags& flags) {
  const Pipeline pipeline = flags.pipeline.load();
  const measure::BenchRequest request{
      .files = input_files(pipeline, flags.files),
      .shapes = parse_shapes(flags.shapes),
      .profiles = split_lists(flags.profiles),
      .on_note = [](const std::string& note) { print_aside("note: " + note + "\n"); }};
  for (const auto& [name, file] : parse_assignments("--in", flags.files)) {
    if (request.shapes.contains(name)) fail(quote(name) + " has both --in and --shape");
  }
  const measure::BenchReport report = measure::bench(pipeline, request);
  print(flags.json ? report.json : report.text);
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
