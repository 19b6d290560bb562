#include <memory>

#include "cli/commands/commands.h"
#include "cli/commands/pipeline_flags.h"
#include "cli/flag_values.h"
#include "cli/print/console.h"
#include "core/base/text.h"
#include "runtime/inspect/inspect.h"
#include "runtime/inspect/settings.h"
#include "runtime/inspect/verify.h"

namespace perch::cli {
namespace {

struct PlanFlags {
  PipelineFlags pipeline;
  std::vector<std::string> archs;
  std::vector<std::string> shapes;
  std::string emit;
  std::string dump;
  std::string memory;
  std::string split;
  bool json = false;
  bool verify = false;
  bool files = false;
};

PlanQuery query_of(const PlanFlags& flags) {
  if (flags.json && !flags.emit.empty()) fail("--json and --emit cannot be given together");
  if (!flags.dump.empty() && (flags.json || flags.verify || !flags.emit.empty())) {
    fail("--dump cannot be given with --json, --emit or --verify");
  }
  if (flags.files && (flags.json || flags.verify || !flags.emit.empty() || !flags.dump.empty())) {
    fail("--files cannot be given with --json, --emit, --dump or --verify");
  }
  PlanQuery query{.archs = split_lists(flags.archs)};
  if (flags.json) query.format = "json";
  if (!flags.emit.empty()) query.format = lower_case(flags.emit);
  query.shapes = parse_shapes(flags.shapes);
  return query;
}

std::string text_of(const Pipeline& pipeline, const PlanQuery& query, const PlanFlags& flags) {
  const std::int64_t memory = flags.memory.empty() ? 0 : parse_bytes("--memory", flags.memory);
  const std::string axis = split_axis(flags.split);
  if (!flags.dump.empty()) return dump_form(pipeline, query, flags.dump, memory, axis);
  if (flags.memory.empty()) return pipeline.plan(query);
  return plan_on_files(pipeline, query, memory, axis);
}

int show_plan(const PlanFlags& flags) {
  PlanQuery query = query_of(flags);
  const Pipeline pipeline = flags.pipeline.load();
  if (flags.files) {
    for (const std::filesystem::path& file : pipeline.files()) print(file.native() + "\n");
    return 0;
  }
  if (!flags.verify) {
    print(text_of(pipeline, query, flags));
    return 0;
  }
  // Only a GPU's plan can be verified, so choose the architecture as code would.
  PlanQuery as_code = query;
  as_code.format = "ptx";
  const std::vector<Plan> plans = plans_of(pipeline, as_code);
  if (query.archs.empty() && (pipeline.device() == "cpu" || !flags.memory.empty())) {
    query.archs = {plans[0].target.name};
  }
  bool passed = true;
  std::string report;
  for (const Plan& plan : plans) {
    const Verification verification = verify(plan);
    passed = passed && verification.passed();
    report += fmt::format("\n{}", verification.text());
  }
  print(text_of(pipeline, query, flags));
  if (query.format == "text") {
    print(report);
  } else {
    print_aside(report);
  }
  return passed ? 0 : 1;
}

}  // namespace

Command plan_command() {
  const auto flags = std::make_shared<PlanFlags>();
  return {
      "plan", "Show where each value lives and why; needs no GPU and no input",
      flags->pipeline.around({
          {"--arch", &flags->archs, "LIST", "Architectures, cards or profile files: sm_90,orin"},
          {"--device", &flags->pipeline.options.device, "DEVICE",
           "auto (the default), cpu, cuda or cuda:N"},
          {"--shape", &flags->shapes, "NAME=SHAPE", "The shape of an input, such as 1000x3"},
          {"--memory", &flags->memory, "SIZE", "Show the chunks and passes that fit, as in 256M"},
          {"--split", &flags->split, "AXIS", "The axis to cut into chunks"},
          {"--capturable", &flags->pipeline.options.capturable, "",
           "Plan for a CUDA graph that is to see new values"},
          {"--json", &flags->json, "", "Print the plan as JSON"},
          {"--emit", &flags->emit, "KIND", "Print cuda, ptx, thrust, dot or html"},
          {"--dump", &flags->dump, "STAGE",
           "Print the form that a stage makes, such as ir or hoist"},
          {"--verify", &flags->verify, "", "Compile the plan, and check the PTX against it"},
          {"--files", &flags->files, "", "Print the files that loading the pipeline reads"},
      }),
      [flags] { return show_plan(*flags); }};
}

}  // namespace perch::cli
