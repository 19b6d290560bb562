#include "runtime/files/file_run.h"

#include <unistd.h>

#include <algorithm>
#include <climits>

#include "core/base/system/cores.h"
#include "core/base/system/descriptors.h"
#include "core/base/text.h"
#include "core/elaborate/elaborate.h"
#include "runtime/engine/engine.h"
#include "runtime/inspect/inspect.h"
#include "runtime/inspect/settings.h"
#include "runtime/streaming/device_choice.h"
#include "runtime/streaming/ranks.h"

namespace perch::files {
namespace {

std::string machine_name() {
  char name[HOST_NAME_MAX + 1] = {};
  ::gethostname(name, HOST_NAME_MAX);
  return name;
}

// Ranks that are bound to cores of their own keep them all. Those that have cores in common
// divide them.
int share_of_cores(const Ranks& ranks, const std::vector<std::string>& machines) {
  const std::vector<int> cores = usable_cores();
  std::string mine(cores.back() + 1, '0');
  for (const int core : cores) mine[core] = '1';
  const std::vector<std::string> masks = streaming::gather(ranks, mine);
  int rivals = 0;
  for (int rank = 0; rank < ranks.count; ++rank) {
    const std::string& mask = masks[rank];
    const auto is_common = [&](int core) { return core < std::ssize(mask) && mask[core] == '1'; };
    if (machines[rank] == machines[ranks.rank] && std::ranges::any_of(cores, is_common)) ++rivals;
  }
  return std::max(static_cast<int>(cores.size()) / std::max(rivals, 1), 1);
}

bool is_light(const Pipeline& pipeline, const std::optional<std::vector<Dims>>& shapes,
              std::int64_t runs) {
  if (!shapes) return true;
  try {
    const std::vector<std::optional<Dims>> given(shapes->begin(), shapes->end());
    return !streaming::repays_gpu(elaborate(needed_graph(pipeline), given),
                                  options_of(pipeline).threads, runs);
  } catch (const Error&) {
    return true;  // the run reports it
  }
}

}  // namespace

FileRun::FileRun(const Pipeline& pipeline, const RunFilesOptions& options)
    : pipeline_(pipeline), options_(options), stoppable_(options_of(pipeline).should_stop) {
  reserve_standard_descriptors();
  const Ranks& ranks = options_of(pipeline).ranks;
  const std::vector<std::string> machines = streaming::gather(ranks, machine_name());
  const auto mine = machines.begin() + ranks.rank;
  local_rank_ = static_cast<int>(std::count(machines.begin(), mine, *mine));
  local_count_ = static_cast<int>(std::count(machines.begin(), machines.end(), *mine));
  settings = {.memory = static_cast<std::int64_t>(
                  std::min<std::size_t>(options_of(pipeline).memory, INT64_MAX)),
              .sharers = local_count_,
              .cores = share_of_cores(ranks, machines),
              .split = options.split,
              .skip_large_results = options.skip_large_results,
              .ranks = ranks,
              .profile = detail::Engine::of(pipeline).profiler()};
  if (options.frames.empty()) return;
  settings.frames = split_list(options.frames);
  if (!options.split.empty()) fail("a run by frames has no other axis to split");
  if (settings.profile) fail("a run by frames cannot be profiled", "profile a run on one frame.");
}

Pipeline FileRun::pipeline_for(std::int64_t runs,
                               const std::function<std::optional<std::vector<Dims>>()>& shapes) {
  const SharedState& shared = detail::Engine::of(pipeline_).shared();
  Options options = shared.options;
  const std::string device = lower_case(options.device);
  if (streaming::may_stay_on_cpu(shared) && !settings.profile &&
      is_light(pipeline_, shapes(), runs)) {
    options.device = "cpu";
  } else if ((device == "auto" || device == "cuda") && local_count_ > 1 && shared.device.is_gpu()) {
    options.device = fmt::format("cuda:{}", local_rank_ % cuda::devices().size());
  } else {
    options.device = pipeline_.device();  // which other threads must not choose anew
  }
  if (options.threads == 0 && local_count_ > 1) options.threads = settings.cores;
  // The job, and not each run of its pipeline, is cut among chunks and ranks.
  if (settings.frames.empty()) options.memory = 0;
  options.ranks = {};
  options.on_warning = [this](std::string_view message) { warn(message); };
  Graph graph = graph_of(pipeline_);
  graph.runs_once = settings.frames.empty();
  return make_pipeline(std::move(graph), std::move(options));
}

std::vector<InputSource> FileRun::sources_for(std::span<const NamedFile> inputs) {
  std::vector<InputSource> sources = find_inputs(pipeline_, inputs);
  for (const std::string& name : settings.frames) {
    const auto is_it = [&](const InputSource& source) { return source.input.name == name; };
    if (!needs_input(pipeline_, name) && std::ranges::none_of(sources, is_it)) {
      fail(fmt::format("the input {} has no file to take frames from", quote(name)));
    }
  }
  for (InputSource& source : sources) {
    const Input& input = source.input;
    source.warn = [this](const std::string& message) { warn(message); };
    if (source.is_given || source.bound) continue;
    if (source.spec.empty()) {
      fail(input.span, fmt::format("the input {} has no file", quote(input.name)),
           fmt::format("name one among the run's inputs; the command takes --in {}=FILE.",
                       input.name));
    }
    // Beside the user's own data, a pipeline's sample is easily taken by mistake.
    if (inputs.empty()) continue;
    warn(fmt::format("{} is given no file, so it is read from {}", quote(input.name), input.file));
  }
  return sources;
}

void FileRun::check_outputs(const std::vector<InputSource>& sources,
                            std::span<const NamedFile> outputs) {
  for (const NamedFile& output : outputs) {
    check_output(pipeline_, sources, output, [this](const std::string& message) {
      if (settings.ranks.rank == 0) warn(message);
    });
  }
}

void FileRun::warn(std::string_view message) {
  callbacks.post([this, text = std::string(message)] { files::warn(pipeline_, text); });
}

void FileRun::advance(std::optional<double> fraction, std::int64_t bytes) {
  callbacks.post([this, fraction, bytes] {
    if (fraction) progress_.fraction = fraction;
    progress_.bytes += bytes;
    if (options_.on_progress) options_.on_progress(progress_);
  });
}

}  // namespace perch::files
