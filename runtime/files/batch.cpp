#include "runtime/files/batch.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <utility>

#include "core/base/text.h"
#include "core/elaborate/elaborate.h"
#include "io/file/file_pattern.h"
#include "runtime/files/chunked_job.h"
#include "runtime/files/file_run.h"
#include "runtime/files/file_uses.h"
#include "runtime/inspect/inspect.h"
#include "runtime/streaming/pass/workers.h"
#include "runtime/streaming/ranks.h"

namespace perch {
namespace files {
namespace {

std::string with_name(std::string text, const std::string& file) {
  const std::string name = std::filesystem::path(file).stem();
  for (std::size_t at = 0; (at = text.find(name_mark, at)) != std::string::npos;
       at += name.size()) {
    text.replace(at, name_mark.size(), name);
  }
  return text;
}

// Whether the job is one run of a pipeline that would keep something for the next.
bool drops_state(const Job& job) {
  if (!job.graph.runs_once) return false;
  Graph graph = job.graph;
  graph.runs_once = false;
  const std::vector<Dims> shapes = job.shapes();
  const std::vector<std::optional<Dims>> given(shapes.begin(), shapes.end());
  return elaborate(graph, given).inputs.size() > graph.inputs.size();
}

// The jobs of a batch: one for each file that its pattern matches.
class Batch {
 public:
  // Throws, having touched nothing, for a fault that is not one file's alone.
  Batch(FileRun& run, const Pipeline& pipeline, std::span<const NamedFile> inputs,
        std::span<const NamedFile> outputs)
      : sources_(run.sources_for(inputs)), outputs_(outputs) {
    find_files();
    run.check_outputs(sources_, outputs);
    FileUses uses;
    uses.add_pipeline(graph_of(pipeline));
    for (const std::string& file : files_) uses.add_job(file, sources_for(file), outputs_for(file));
    uses.check();
    in_order_ = uses.jobs_share_a_stream();
  }

  [[nodiscard]] const std::vector<std::string>& files() const { return files_; }
  // Whether the files' results go to one pipe.
  [[nodiscard]] bool in_order() const { return in_order_; }

  // The inputs' shapes for the first file that can be read, if one of the first few can.
  [[nodiscard]] std::optional<std::vector<Dims>> sample_shapes(const Pipeline& pipeline,
                                                               const JobSettings& settings) const {
    constexpr std::size_t most_tried = 3;
    for (const std::string& file : std::span(files_).first(std::min(most_tried, files_.size()))) {
      std::vector<InputSource> sources = sources_for(file);
      for (InputSource& source : sources) source.warn = nullptr;
      try {
        if (!reads_a_pipe(sources)) return Job(pipeline, sources, {}, settings).shapes();
      } catch (const Error&) {
        continue;  // its own run reports it, as it does the warnings
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] BatchItem run(const std::string& file, Pipeline& pipeline,
                              const JobSettings& settings) const {
    try {
      const std::vector<NamedFile> outputs = outputs_for(file);
      for (const NamedFile& output : outputs) {
        const std::filesystem::path path = parse_file_spec(output.file.native()).path;
        std::error_code left_to_the_file;
        std::filesystem::create_directories(path.parent_path(), left_to_the_file);
      }
      Job job(pipeline, sources_for(file), outputs, settings);
      const auto chunks = ChunkedJob::choose(job, pipeline);
      BatchItem item{file, run_job(job, pipeline, chunks.get())};
      if (files_.size() > 1 && file == files_[0] && drops_state(job)) {
        warn(pipeline,
             "each file of a batch starts afresh, with no state from the one before; to go through "
             "them in order, add :stack=yes to the pattern and run by frames");
      }
      return item;
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::stopped) throw;
      return {file, {}, error};
    } catch (const std::bad_alloc&) {
      return {file, {}, Error(Error::Kind::machine, "out of memory")};
    }
  }

 private:
  void find_files() {
    const auto pattern = std::find_if(sources_.begin(), sources_.end(), is_pattern);
    if (pattern == sources_.end()) {
      fail("no input of the batch is a pattern", "give one such as shots/*.png.");
    }
    if (std::any_of(pattern + 1, sources_.end(), is_pattern)) {
      fail("only one input can be a pattern", "name the files of the others with {name}.");
    }
    const std::string path = parse_file_spec(pattern->spec).path;
    files_ = files_matching(path);
    if (files_.empty()) fail("no file matches " + quote(path));
    pattern_ = pattern - sources_.begin();
    pattern_settings_ = pattern->spec.substr(path.size());
  }

  [[nodiscard]] std::vector<InputSource> sources_for(const std::string& file) const {
    std::vector<InputSource> sources = sources_;
    for (InputSource& source : sources) source.spec = with_name(source.spec, file);
    sources[pattern_].spec = file + pattern_settings_;
    sources[pattern_].is_given = true;
    return sources;
  }

  [[nodiscard]] std::vector<NamedFile> outputs_for(const std::string& file) const {
    std::vector<NamedFile> outputs(outputs_.begin(), outputs_.end());
    for (NamedFile& output : outputs) output.file = with_name(output.file, file);
    return outputs;
  }

  std::vector<InputSource> sources_;
  std::span<const NamedFile> outputs_;
  std::size_t pattern_ = 0;       // among the sources
  std::string pattern_settings_;  // what follows the pattern in its spec
  std::vector<std::string> files_;
  bool in_order_ = false;
};

// Each rank takes every nth file, so all must have the same list.
void check_ranks_agree(const Batch& batch, const Ranks& ranks) {
  if (ranks.count == 1) return;
  const std::string digest = std::to_string(std::hash<std::string>()(join(batch.files(), "\n")));
  const std::vector<std::string> digests = streaming::gather(ranks, digest);
  if (std::count(digests.begin(), digests.end(), digest) < ranks.count) {
    fail("the pattern does not match the same files on every rank",
         "ranks share a batch only on a file system that all of them see.");
  }
}

int worker_count(const Batch& batch, const JobSettings& settings, std::int64_t files) {
  // Decoding and encoding an image take one core each, and longer than most pipelines. A limit
  // on memory is best kept by one file at a time.
  constexpr std::int64_t most_workers = 16;
  if (batch.in_order() || settings.memory > 0 || settings.profile) return 1;
  return static_cast<int>(std::clamp<std::int64_t>(
      files, 1, std::clamp<std::int64_t>(settings.cores, 2, most_workers)));
}

// Runs this rank's files, several at a time, and reports them in order.
void run_share(const Batch& batch, FileRun& run, const Pipeline& original,
               const std::function<void(const BatchItem&)>& on_file) {
  JobSettings settings = run.settings;
  const Ranks ranks = std::exchange(settings.ranks, {});
  if (batch.in_order() && ranks.count > 1) {
    fail("ranks cannot share a batch that is written to a pipe");
  }
  const std::int64_t size = std::ssize(batch.files());
  const std::int64_t count = (size - ranks.rank + ranks.count - 1) / ranks.count;
  const int workers = worker_count(batch, settings, count);
  settings.sharers *= workers;
  settings.on_progress = [&](auto, std::int64_t bytes) { run.advance(std::nullopt, bytes); };
  // Copies share their compiled code.
  std::vector<Pipeline> pipelines(
      workers, run.pipeline_for(size, [&] { return batch.sample_shapes(original, settings); }));

  run.advance(0.0, 0);
  std::atomic<std::int64_t> next = 0;
  streaming::Workers threads;
  threads.run(workers, [&](int worker) {
    for (std::int64_t index = next++; index < count; index = next++) {
      const BatchItem item =
          batch.run(batch.files()[index * ranks.count + ranks.rank], pipelines[worker], settings);
      const bool goes_on = threads.in_turn(streaming::Workers::merging, index, [&] {
        run.callbacks.post([&on_file, item] { on_file(item); });
        run.advance(static_cast<double>(index + 1) / static_cast<double>(count), 0);
      });
      if (!goes_on) return;
    }
  });
  run.callbacks.flush();
}

}  // namespace

bool is_pattern(const InputSource& source) {
  const FileSpec spec = parse_file_spec(source.spec);
  return !spec.is_stack && spec.path.find_first_of("*?[") != std::string::npos &&
         ::access(spec.path.c_str(), F_OK) != 0;
}

}  // namespace files

void run_batch(const Pipeline& pipeline, const std::vector<NamedFile>& inputs,
               const std::vector<NamedFile>& outputs,
               const std::function<void(const BatchItem&)>& on_file,
               const RunFilesOptions& options) {
  files::FileRun run(pipeline, options);
  const Ranks& ranks = run.settings.ranks;
  std::optional<files::Batch> batch;
  streaming::all_or_none(ranks, [&] { batch.emplace(run, pipeline, inputs, outputs); });
  files::check_ranks_agree(*batch, ranks);

  std::string faults;  // a letter for each file that failed: the input's fault, or the machine's
  std::string unheard;
  const auto report = [&](const BatchItem& item) {
    if (item.error) faults += item.error->kind() == Error::Kind::input ? 'i' : 'm';
    if (on_file) return on_file(item);
    if (!item.error || !unheard.empty()) return;
    unheard =
        fmt::format("the first was {}: {}.", quote(item.file.native()), item.error->message());
  };
  streaming::all_or_none(ranks, [&] { files::run_share(*batch, run, pipeline, report); });
  faults = join(streaming::gather(ranks, faults), "");
  if (faults.empty()) return;
  throw Error(faults.find('m') < faults.size() ? Error::Kind::machine : Error::Kind::input,
              fmt::format("{} of {} files failed", faults.size(), batch->files().size()), unheard);
}

}  // namespace perch
