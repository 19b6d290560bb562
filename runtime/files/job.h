#pragma once
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/arrays/array_reader.h"
#include "runtime/files/output_files.h"
#include "runtime/inspect/inspect.h"

namespace perch::files {

struct JobSettings {
  std::int64_t memory = 0;  // 0 goes by what is free
  int sharers = 1;          // how many jobs share this machine's free memory
  int cores = 1;            // this rank's share of those that it may use
  std::string split;        // the axis to cut: its name or number, or nothing
  // An output that has no file and is too large to hold is left out, rather than refused.
  bool skip_large_results = false;
  Ranks ranks;
  // After each chunk, with the bytes that it moved. A pipe has no known share. Also at the end.
  std::function<void(std::optional<double> share_done, std::int64_t bytes)> on_progress;
  // If given, the run is a whole one, and is repeated for this.
  Profiler profile;
  // The inputs whose leading axis makes a run of each position. With none, there is one run.
  std::vector<std::string> frames;
};

// The open files of one run of a pipeline.
struct Job {
  // Checks the outputs, and opens the inputs.
  Job(const Pipeline& pipeline, std::vector<InputSource> input_sources,
      std::span<const NamedFile> output_files, JobSettings job_settings);

  // One for each input of the graph, in one run.
  [[nodiscard]] std::vector<Dims> shapes() const;
  [[nodiscard]] bool has_frames(const InputSource& source) const;
  // How many runs it makes: `unknown_rows` if a pipe has yet to tell.
  [[nodiscard]] std::int64_t runs() const;
  // Whether a file takes the input itself, rather than an output of that name.
  [[nodiscard]] bool passes_through(const InputSource& source) const;
  // Among the graph's inputs; past the end for a source that only passes through to a file.
  [[nodiscard]] std::size_t input_index(std::size_t source) const;

  JobSettings settings;
  Graph graph;  // less what no output needs
  std::vector<InputSource> sources;
  OutputFiles outputs;
  std::vector<std::unique_ptr<ArrayReader>> readers;  // by source
};

class ChunkedJob;

// Runs the job in `chunks`, or if that is null whole or by frames, and replaces its files. Every
// rank calls it. Returns the outputs that have no file.
[[nodiscard]] Results run_job(Job& job, Pipeline& pipeline, ChunkedJob* chunks);

}  // namespace perch::files
