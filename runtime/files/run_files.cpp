#include <memory>
#include <optional>

#include "core/base/text.h"
#include "perch/files.hpp"
#include "runtime/files/batch.h"
#include "runtime/files/chunked_job.h"
#include "runtime/files/file_run.h"
#include "runtime/files/file_uses.h"
#include "runtime/streaming/ranks.h"

namespace perch {
namespace files {
namespace {

// A job with all that it needs to run.
struct ReadyJob {
  ReadyJob(FileRun& run, const Pipeline& original, const std::vector<InputSource>& sources,
           std::span<const NamedFile> outputs)
      : job(original, sources, outputs, run.settings),
        pipeline(run.pipeline_for(job.runs(), [&] { return job.shapes(); })) {}

  void choose_chunks() { chunks = ChunkedJob::choose(job, pipeline); }
  [[nodiscard]] Results run() { return run_job(job, pipeline, chunks.get()); }

  Job job;
  Pipeline pipeline;
  std::unique_ptr<ChunkedJob> chunks;
};

void refuse_batch(std::span<const InputSource> sources, std::span<const NamedFile> outputs) {
  for (const InputSource& source : sources) {
    if (!is_pattern(source)) continue;
    fail("there is no file " + quote(parse_file_spec(source.spec).path),
         "for each file that a pattern matches, run a batch; for one array of them all, add "
         ":stack=yes.");
  }
  for (const NamedFile& output : outputs) {
    if (output.file.native().find(name_mark) == std::string::npos) continue;
    fail(fmt::format("{} has {}, which only a batch fills in", quote(output.file.native()),
                     name_mark),
         "run a batch, or write the name out.");
  }
}

Results run_single(const Pipeline& pipeline, std::span<const NamedFile> inputs,
                   std::span<const NamedFile> outputs, const RunFilesOptions& options) {
  FileRun run(pipeline, options);
  run.settings.on_progress = [&](auto fraction, auto bytes) { run.advance(fraction, bytes); };
  const Ranks ranks = run.settings.ranks;
  std::vector<InputSource> sources;
  std::optional<ReadyJob> ready;
  std::string why_alone;
  streaming::all_or_none(ranks, [&] {
    sources = run.sources_for(inputs);
    refuse_batch(sources, outputs);
    run.check_outputs(sources, outputs);
    FileUses uses;
    uses.add_job("", sources, outputs);
    uses.check();
    if (ranks.count == 1) return;
    if (run.settings.profile) why_alone = "ranks cannot share a profile";
    if (!run.settings.frames.empty()) why_alone = "ranks cannot share frames, which run in order";
    if (reads_a_pipe(sources)) why_alone = "ranks cannot share a pipe";
    if (!why_alone.empty()) return;
    ready.emplace(run, pipeline, sources, outputs);
    try {
      ready->choose_chunks();
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::stopped) throw;
      why_alone = error.message();
    }
  });
  for (const std::string& reason : streaming::gather(ranks, why_alone)) {
    if (why_alone.empty()) why_alone = reason;
  }
  if (ready && why_alone.empty()) return ready->run();

  ready.reset();
  run.settings.ranks = {};
  run.settings.sharers = 1;
  Results results;
  streaming::all_or_none(ranks, [&] {
    if (ranks.rank > 0) return;
    if (ranks.count > 1) run.warn(why_alone + "; the first rank runs it alone");
    ReadyJob alone(run, pipeline, sources, outputs);
    alone.choose_chunks();
    results = alone.run();
  });
  return results;
}

}  // namespace
}  // namespace files

Results run_files(const Pipeline& pipeline, const std::vector<NamedFile>& inputs,
                  const std::vector<NamedFile>& outputs, const RunFilesOptions& options) {
  return files::run_single(pipeline, inputs, outputs, options);
}

}  // namespace perch
