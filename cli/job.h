#pragma once
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/output_files.h"
#include "io/arrays/array_reader.h"
#include "runtime/streaming/chunked_run.h"

namespace perch::cli {

struct JobSettings {
  std::int64_t memory = 0;  // 0 goes by what is free
  int sharers = 1;          // how many jobs share this machine's free memory
  std::string split;        // the axis to cut: its name or number, or nothing
  bool json = false;
  bool profile = false;
  bool show_progress = false;
  Ranks ranks;
};

// One run of a pipeline from files to files: whole, or in chunks.
class Job {
 public:
  // Checks the outputs, and opens the inputs.
  Job(const Pipeline& pipeline, std::vector<InputSource> sources,
      std::span<const std::string> output_flags, JobSettings settings);

  // One for each input of the pipeline.
  [[nodiscard]] std::vector<Dims> shapes() const;
  [[nodiscard]] bool uses_standard_output() const { return files_.uses_standard_output(); }

  // Settles how to run, or throws if there is no way. Every rank calls both.
  void prepare(Pipeline& pipeline);
  // Returns the text of the outputs that it does not write.
  [[nodiscard]] std::string run(Pipeline& pipeline);

 private:
  [[nodiscard]] streaming::Demands demands(Pipeline& pipeline);
  [[nodiscard]] std::string objection(const Chunking& chunking, bool whole_fits);
  [[nodiscard]] Results run_chunks(std::vector<NamedArray>& inputs, std::string& notes);
  [[nodiscard]] bool passes_through(const InputSource& source) const;
  [[nodiscard]] std::size_t input_index(std::size_t source) const;

  JobSettings settings_;
  Graph graph_;
  std::vector<InputSource> sources_;
  OutputFiles files_;
  std::vector<std::unique_ptr<ArrayReader>> readers_;  // by source
  std::int64_t memory_ = 0;
  std::vector<bool> kept_;  // by output: it is cut, and gathered in memory
  std::vector<streaming::Lane> lanes_;
  std::unique_ptr<streaming::ChunkedRun> chunked_;
};

// Applies --split to the demands of a run of `graph`.
void apply_split(const Graph& graph, const std::string& split, streaming::Demands& demands);

}  // namespace perch::cli
