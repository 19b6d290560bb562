#include <algorithm>
#include <memory>
#include <thread>

#include "backends/cuda/device.h"
#include "cli/commands/commands.h"
#include "cli/commands/pipeline_flags.h"
#include "cli/flag_values.h"
#include "cli/mpi_world.h"
#include "cli/print/console.h"
#include "cli/print/progress_bar.h"
#include "cli/print/result_text.h"
#include "cli/print/step_times.h"
#include "core/base/text.h"
#include "planner/explain/json.h"
#include "runtime/engine/device.h"
#include "runtime/files/batch.h"
#include "runtime/files/chunked_job.h"
#include "runtime/inspect/inspect.h"
#include "runtime/streaming/budget.h"
#include "runtime/streaming/ranks.h"

namespace perch::cli {
namespace {

using namespace files;

struct RunFlags {
  PipelineFlags pipeline;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::string memory;
  bool json = false;
  bool profile = false;
  JobSettings settings;
};

bool is_light(const Pipeline& pipeline, const std::vector<Dims>& shapes, std::int64_t runs) {
  try {
    return !streaming::repays_gpu(needed_graph(pipeline), shapes, options_of(pipeline).threads,
                                  runs);
  } catch (const Error&) {
    return true;  // the run reports it
  }
}

// Keeps a light job off the GPU, and gives each rank of a machine its own GPU or its share of
// cores.
void settle_device(Pipeline& pipeline, const RunFlags& flags, const World& world,
                   const std::optional<std::vector<Dims>>& shapes, std::int64_t runs) {
  Options options = options_of(pipeline);
  const std::string device = lower_case(options.device);
  const bool wants_gpu = flags.profile || lower_case(options.launcher) == "thrust";
  if (device == "auto" && !wants_gpu && (!shapes || is_light(pipeline, *shapes, runs))) {
    options.device = "cpu";
  } else if ((device == "auto" || device == "cuda") && world.local_count > 1 &&
             !cuda::devices().empty()) {
    const std::size_t index = world.local_rank % cuda::devices().size();
    options.device = Device(options).is_gpu() ? cat("cuda:", index) : "cpu";
  }
  if (options.threads == 0 && world.local_count > 1) {
    options.threads =
        std::max(static_cast<int>(std::thread::hardware_concurrency()) / world.local_count, 1);
  }
  pipeline = with_options(pipeline, std::move(options));
  if (flags.profile && pipeline.device() == "cpu") {
    fail("--profile times kernels on a GPU, and this run is on the CPU");
  }
}

class Run {
 public:
  explicit Run(const RunFlags& flags) : flags_(flags), settings_(flags.settings) {
    if (settings_.split == "none") {
      settings_.split.clear();
    } else {
      world_ = join_world();
    }
    settings_.ranks = world_.ranks;
    settings_.sharers = world_.local_count;
    settings_.drops_large_results = !flags.json;
    bar_.emplace(leads());
    settings_.on_progress = [this](auto share, auto bytes) { bar_->advance(share, bytes); };
    if (!flags.profile) return;
    settings_.profile = [](Pipeline& ran, NamedViews in) { print_aside(step_times(ran, in)); };
  }

  int carry_out() {
    try {
      streaming::all_or_none(world_.ranks, [&] { set_up(); });
    } catch (const Error&) {
      world_.leave();
      if (leads()) throw;
      return 0;  // or mpirun would end the first rank before it has said why
    }
    if (batch_) return run_batch();
    run_one();
    world_.leave();
    return 0;
  }

 private:
  [[nodiscard]] bool leads() const { return world_.ranks.rank == 0; }

  void set_up() {
    if (!flags_.memory.empty())
      settings_.memory = streaming::parse_bytes("--memory", flags_.memory);
    pipeline_ = flags_.pipeline.load();
    sources_ = find_inputs(*pipeline_, parse_assignments("--in", flags_.inputs));
    for (const std::string& flag : flags_.outputs) {
      const auto [name, file] = parse_assignment("--out", flag);
      outputs_.push_back({name, file});
    }
    batch_ = Batch::find(*pipeline_, sources_, outputs_);
    if (batch_) {
      return settle_device(*pipeline_, flags_, world_, batch_->sample_shapes(*pipeline_),
                           batch_->size());
    }
    const bool reads_pipe =
        std::any_of(sources_.begin(), sources_.end(), [](const InputSource& source) {
          return is_device_or_pipe(parse_file_spec(source.spec).path);
        });
    if (world_.ranks.count > 1 && (reads_pipe || settings_.profile)) {
      return go_alone(reads_pipe ? "ranks cannot share a pipe" : "ranks cannot share a profile");
    }
    open_job();
  }

  void open_job() {
    job_.emplace(*pipeline_, sources_, outputs_, settings_);
    settle_device(*pipeline_, flags_, world_, job_->shapes(), 1);
  }

  void go_alone(const std::string& reason) {
    settings_.ranks = {};
    settings_.sharers = 1;
    chunks_.reset();
    job_.reset();
    if (!leads()) return;
    print_warning(cat(reason, "; the first rank runs it alone"));
    open_job();
  }

  void run_one() {
    try {
      if (job_)
        streaming::all_or_none(settings_.ranks,
                               [&] { chunks_ = ChunkedJob::choose(*job_, *pipeline_); });
    } catch (const Error& error) {
      if (settings_.ranks.count == 1) throw;
      go_alone(error.message());
      if (job_) chunks_ = ChunkedJob::choose(*job_, *pipeline_);
    }
    if (!job_) return;
    const Results results = run_job(*job_, *pipeline_, chunks_.get());
    bar_->clear();
    if (leads()) show(text_of(results));
  }

  int run_batch() {
    try {
      batch_->run(*pipeline_, settings_, [&](const BatchItem& item) { report(item); });
    } catch (const Error&) {
      bar_->clear();
      world_.leave();
      if (leads()) throw;
      return 0;
    }
    world_.leave();
    return 0;
  }

  void report(const BatchItem& item) {
    if (item.error) {
      bar_->clear();
      const bool names_it = item.error->place().file == item.file;
      return print_aside(cat(names_it ? "" : cat(item.file, ": "), item.error->what(), '\n'));
    }
    std::string text = text_of(item.results);
    if (text.empty()) return;
    bar_->clear();
    if (!flags_.json) return show(cat(item.file, ":\n", text));
    std::erase(text, '\n');
    show(cat("{\"file\": ", Json(item.file).text(), ", \"results\": ", text, "}\n"));
  }

  std::string text_of(const Results& results) const {
    std::vector<std::string> missing = pipeline_->output_names();
    for (const Results::Entry& result : results) std::erase(missing, result.name);
    for (const NamedFile& output : outputs_) {
      for (const std::string& name : split_lists({&output.name, 1})) std::erase(missing, name);
    }
    for (const std::string& name : missing) {
      print_aside(cat(name, " is too large to keep; write it with --out ", name, "=FILE.npy\n"));
    }
    const std::span entries(results.begin(), results.end());
    return flags_.json ? results_json(entries) : results_text(entries);
  }

  void show(const std::string& text) const {
    const bool taken = std::any_of(outputs_.begin(), outputs_.end(), [](const NamedFile& output) {
      return is_standard_output(parse_file_spec(output.file).path);
    });
    taken ? print_aside(text) : print(text);
  }

  const RunFlags& flags_;
  JobSettings settings_;
  World world_;
  std::optional<Pipeline> pipeline_;
  std::vector<InputSource> sources_;
  std::optional<Batch> batch_;
  std::vector<NamedFile> outputs_;
  std::optional<Job> job_;
  std::unique_ptr<ChunkedJob> chunks_;
  std::optional<ProgressBar> bar_;
};

}  // namespace

Command run_command() {
  const auto flags = std::make_shared<RunFlags>();
  Options& options = flags->pipeline.options;
  JobSettings& settings = flags->settings;
  return {
      "run", "Run a pipeline, and write or print its outputs",
      flags->pipeline.around({
          {"--in", &flags->inputs, "NAME=FILE",
           "Read an input: .npy, raw, PNG or CSV (log.csv:volts picks a column); * makes a batch"},
          {"--out", &flags->outputs, "NAME=FILE", "Write an output; a,b=FILE.csv writes several"},
          {"--json", &flags->json, "", "Print the other outputs whole, as JSON"},
          {"--device", &options.device, "DEVICE", "auto (the default), cpu, cuda or cuda:N"},
          {"--arch", &options.arch, "NAME", "Plan for this architecture, card or profile file"},
          {"--threads", &options.threads, "N", "CPU threads; the default is every core"},
          {"--memory", &flags->memory, "SIZE", "Work in chunks that fit, as in 256M or 4G"},
          {"--split", &settings.split, "AXIS",
           "The axis to cut among chunks and ranks; none runs each rank by itself"},
          {"--profile", &flags->profile, "", "Time each step on the GPU, against the copy rate"},
      }),
      [flags] { return Run(*flags).carry_out(); }};
}

}  // namespace perch::cli
