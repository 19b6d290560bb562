#include "runtime/files/batch.h"

#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <map>
#include <thread>

#include "core/base/text.h"
#include "runtime/files/chunked_job.h"
#include "runtime/streaming/ranks.h"
#include "runtime/streaming/workers.h"

namespace perch::files {
namespace {

constexpr std::string_view name_mark = "{name}";

std::vector<std::string> matches_of(const std::string& pattern) {
  glob_t found{};
  ::glob(pattern.c_str(), GLOB_MARK | GLOB_NOSORT, nullptr, &found);
  std::vector<std::string> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  std::erase_if(files, [](const std::string& file) { return file.ends_with('/'); });
  std::sort(files.begin(), files.end());
  return files;
}

std::string with_name(std::string text, const std::string& file) {
  const std::string name = std::filesystem::path(file).stem();
  for (std::size_t at = 0; (at = text.find(name_mark, at)) != std::string::npos;
       at += name.size()) {
    text.replace(at, name_mark.size(), name);
  }
  return text;
}

template <class Work>
BatchItem outcome_of(const std::string& file, const Work& work) {
  try {
    return {file, work()};
  } catch (const Error& error) {
    return {file, {}, error};
  } catch (const std::bad_alloc&) {
    return {file, {}, Error(Error::Kind::machine, "out of memory")};
  }
}

}  // namespace

std::optional<Batch> Batch::find(const Pipeline& pipeline, const std::vector<InputSource>& sources,
                                 const std::vector<NamedFile>& outputs) {
  Batch batch;
  for (std::size_t at = 0; at < sources.size(); ++at) {
    const std::string path = parse_file_spec(sources[at].spec).path;
    if (path.find_first_of("*?[") == std::string::npos || ::access(path.c_str(), F_OK) == 0)
      continue;
    if (!batch.files_.empty()) {
      fail("only one input can be a pattern", "name the files of the others with {name}.");
    }
    batch.files_ = matches_of(path);
    if (batch.files_.empty()) fail(cat("no file matches ", quote(path)));
    batch.pattern_ = at;
    batch.settings_ = sources[at].spec.substr(path.size());
  }
  if (batch.files_.empty()) {
    for (const NamedFile& output : outputs) {
      if (output.file.find(name_mark) == std::string::npos) continue;
      fail(cat("--out ", quote(cat(output.name, "=", output.file)),
               " has {name}, but no --in is a pattern"),
           "put the pattern in quotes, as in --in 'photo=shots/*.png', or write the name out.");
    }
    return std::nullopt;
  }

  for (const NamedFile& output : outputs) {
    check_output_name(pipeline, sources, output);  // once, rather than for each file
    const std::string path = parse_output_spec(output.file).path;
    if (is_device_or_pipe(path)) {
      batch.in_order_ = true;
      continue;
    }
    std::map<std::string, std::string> writers;
    for (const std::string& file : batch.files_) {
      const auto [earlier, is_new] = writers.emplace(with_name(path, file), file);
      if (is_new) continue;
      fail(cat(quote(earlier->second), " and ", quote(file), " would both be written to ",
               quote(earlier->first)),
           "{name} in --out stands for an input file's name, without its folder and extension.");
    }
  }
  batch.sources_ = sources;
  batch.outputs_ = outputs;
  return batch;
}

std::vector<InputSource> Batch::sources_for(const std::string& file) const {
  std::vector<InputSource> sources = sources_;
  for (InputSource& source : sources) source.spec = with_name(source.spec, file);
  sources[pattern_].spec = file + settings_;
  sources[pattern_].is_given = true;
  return sources;
}

std::vector<NamedFile> Batch::outputs_for(const std::string& file) const {
  std::vector<NamedFile> outputs;
  for (const NamedFile& output : outputs_) {
    outputs.push_back({output.name, with_name(output.file, file)});
    const std::filesystem::path path = parse_file_spec(outputs.back().file).path;
    std::error_code left_to_the_file;
    std::filesystem::create_directories(path.parent_path(), left_to_the_file);
  }
  return outputs;
}

std::optional<std::vector<Dims>> Batch::sample_shapes(const Pipeline& pipeline) const {
  constexpr std::size_t most_tried = 3;
  for (const std::string& file : std::span(files_).first(std::min(most_tried, files_.size()))) {
    try {
      return Job(pipeline, sources_for(file), {}, {}).shapes();
    } catch (const Error&) {
      continue;  // its own run reports it
    }
  }
  return std::nullopt;
}

void Batch::run(const Pipeline& pipeline, JobSettings settings,
                const std::function<void(const BatchItem&)>& on_item) const {
  const Ranks ranks = std::exchange(settings.ranks, {});
  if (in_order_ && ranks.count > 1) fail("ranks cannot share a batch that is written to a pipe");
  const std::int64_t count = (size() - ranks.rank + ranks.count - 1) / ranks.count;
  // Decoding and encoding an image take one core each, and longer than most pipelines. A limit
  // on memory is best kept by one file at a time.
  constexpr std::int64_t most_workers = 16;
  const std::int64_t cores = std::thread::hardware_concurrency() / settings.sharers;
  const std::int64_t wanted =
      in_order_ || settings.memory > 0 ? 1 : std::clamp<std::int64_t>(cores, 2, most_workers);
  const auto workers = static_cast<int>(std::clamp<std::int64_t>(count, 1, wanted));
  settings.sharers *= workers;
  const auto on_progress = std::exchange(settings.on_progress, {});

  std::vector<Pipeline> pipelines(workers, pipeline);  // copies share their compiled code
  std::atomic<std::int64_t> next = 0;
  std::string failures;  // a letter for each file that failed: whose fault it is
  streaming::Workers threads;
  threads.run(workers, [&](int worker) {
    for (std::int64_t index = next++; index < count; index = next++) {
      const std::string& file = files_[index * ranks.count + ranks.rank];
      const BatchItem item = outcome_of(file, [&] {
        Job job(pipelines[worker], sources_for(file), outputs_for(file), settings);
        const auto chunks = ChunkedJob::choose(job, pipelines[worker]);
        return run_job(job, pipelines[worker], chunks.get());
      });
      const bool goes_on = threads.in_turn(streaming::Workers::merging, index, [&] {
        on_item(item);
        if (item.error) failures += item.error->kind() == Error::Kind::input ? 'i' : 'm';
        if (!on_progress) return;
        std::error_code unknown;
        const std::uintmax_t bytes = std::filesystem::file_size(file, unknown);
        on_progress(static_cast<double>(index + 1) / static_cast<double>(count),
                    unknown ? 0 : static_cast<std::int64_t>(bytes));
      });
      if (!goes_on) return;
    }
  });
  failures = join(streaming::gather(ranks, failures), "");
  if (failures.empty()) return;
  throw Error(failures.find('m') < failures.size() ? Error::Kind::machine : Error::Kind::input,
              cat(failures.size(), " of ", size(), " files failed"));
}

}  // namespace perch::files
