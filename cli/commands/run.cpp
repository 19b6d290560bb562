#include <memory>
#include <optional>

#include "cli/commands/commands.h"
#include "cli/commands/file_flags.h"
#include "cli/commands/pipeline_flags.h"
#include "cli/flag_values.h"
#include "cli/mpi_world.h"
#include "cli/print/console.h"
#include "cli/print/progress_bar.h"
#include "cli/print/result_text.h"
#include "core/base/source.h"
#include "core/base/text.h"
#include "perch/files.hpp"
#include "runtime/files/file_uses.h"
#include "runtime/inspect/settings.h"
#include "runtime/measure/step_times.h"
#include "runtime/streaming/ranks.h"

namespace perch::cli {
namespace {

struct RunFlags {
  PipelineFlags pipeline;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::string memory;
  std::string split;
  std::vector<std::string> frames;
  bool json = false;
  bool profile = false;
};

Pipeline load_to_run(const RunFlags& flags, const Ranks& ranks) {
  PipelineFlags all = flags.pipeline;
  all.options.ranks = ranks;
  if (!flags.memory.empty()) all.options.memory = parse_bytes("--memory", flags.memory);
  return all.load();
}

class Run {
 public:
  Run(const RunFlags& flags, const Ranks& ranks)
      : flags_(flags),
        leads_(ranks.rank == 0),
        pipeline_(load_to_run(flags, ranks)),
        inputs_(input_files(pipeline_, flags.inputs)),
        outputs_(output_files(flags.outputs)),
        is_batch_(is_batch(pipeline_, inputs_, outputs_)),
        prints_aside_(files::takes_standard_output(outputs_)),
        bar_(leads_) {
    if (!flags.profile) return;
    if (pipeline_.device() == "cpu") {
      fail("--profile times kernels on a GPU, and this run is on the CPU");
    }
    step_times_.emplace(pipeline_);
  }

  void carry_out() {
    const RunFilesOptions options{
        .split = split_axis(flags_.split),
        .skip_large_results = !flags_.json,
        .on_progress = [this](const Progress& progress) { bar_.show(progress); },
        .frames = join(flags_.frames, ",")};
    if (is_batch_) {
      const auto on_file = [this](const BatchItem& item) { report(item); };
      return run_batch(pipeline_, inputs_, outputs_, on_file, options);
    }
    const Results results = run_files(pipeline_, inputs_, outputs_, options);
    if (!leads_) return;
    print_notes(results);
    show(flags_.json ? results_json(results) : results_text(results));
  }

 private:
  void report(const BatchItem& item) {
    const std::string& file = item.file.native();
    if (item.error) {
      const bool names_it = item.error->place().file == file;
      return note(fmt::format("{}{}\n", names_it ? "" : file + ": ", item.error->what()));
    }
    print_notes(item.results);
    if (flags_.json) return show(batch_item_json(file, item.results));
    if (item.results.size() > 0) show(fmt::format("{}:\n{}", file, results_text(item.results)));
  }

  void print_notes(const Results& results) {
    if (step_times_) note(step_times_->take_text());
    std::vector<std::string> missing = pipeline_.output_names();
    for (const Results::Entry& result : results) std::erase(missing, result.name);
    for (const NamedFile& output : outputs_) {
      for (const std::string& name : split_list(output.name)) std::erase(missing, name);
    }
    for (const std::string& name : missing) {
      note(fmt::format("{0} is too large to keep; write it with --out {0}=FILE.npy\n", name));
    }
  }

  void note(const std::string& text) {
    bar_.clear();
    print_aside(text);
  }

  void show(const std::string& text) {
    bar_.clear();
    prints_aside_ ? print_aside(text) : print(text);
  }

  const RunFlags& flags_;
  bool leads_;
  Pipeline pipeline_;
  std::vector<NamedFile> inputs_;
  std::vector<NamedFile> outputs_;
  bool is_batch_;
  bool prints_aside_;  // because an output takes standard output
  ProgressBar bar_;
  std::optional<measure::StepTimes> step_times_;
};

std::string job_of(const RunFlags& flags) {
  return fmt::format("{}\n{}\n{}\n{}\n{}", flags.pipeline.path, join(flags.inputs, " "),
                     join(flags.outputs, " "), join(flags.pipeline.values, " "),
                     join(flags.pipeline.tables, " "));
}

// A failure reaches every rank, and the first reports it.
int run_on_ranks(const RunFlags& flags) {
  const World world = flags.split == "none" ? World() : join_world(job_of(flags));
  if (!world.warning.empty()) print_warning(world.warning);
  try {
    std::optional<Run> run;
    streaming::all_or_none(world.ranks, [&] { run.emplace(flags, world.ranks); });
    run->carry_out();
  } catch (const Error&) {
    world.leave();
    if (world.ranks.rank == 0) throw;
    return 0;  // or mpirun would end the first rank before it has said why
  }
  world.leave();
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
           "Read an input, such as a.npy, a.tif, a.h5:/data or log.csv:volts; * makes a batch"},
          {"--out", &flags->outputs, "NAME=FILE", "Write an output; a,b=FILE.csv writes several"},
          {"--frames", &flags->frames, "NAME",
           "Make a run of each position on this input's leading axis, in order"},
          {"--json", &flags->json, "", "Print the other outputs whole, as JSON"},
          {"--device", &options.device, "DEVICE", "auto (the default), cpu, cuda or cuda:N"},
          {"--arch", &options.arch, "NAME", "Plan for this architecture, card or profile file"},
          {"--threads", &options.threads, "N",
           "CPU threads; the default is every core that it may use"},
          {"--memory", &flags->memory, "SIZE", "Work in chunks that fit, as in 256M or 4G"},
          {"--split", &flags->split, "AXIS",
           "The axis to cut among chunks and ranks; none runs each rank by itself"},
          {"--profile", &flags->profile, "", "Time each step on the GPU, against the copy rate"},
      }),
      [flags] { return run_on_ranks(*flags); }};
}

}  // namespace perch::cli
