#pragma once
#include <memory>
#include <string>
#include <vector>

#include "runtime/files/job.h"
#include "runtime/streaming/chunked_run.h"

namespace perch::files {

// A job that runs a chunk at a time.
class ChunkedJob {
 public:
  // Null where one whole run is right. Throws, before any work, if neither will do.
  [[nodiscard]] static std::unique_ptr<ChunkedJob> choose(Job& job, Pipeline& pipeline);

  explicit ChunkedJob(Job& job) : job_(job) {}

  // Writes the outputs that stream to their files, and returns the others that there is room for.
  // Gives `inputs` one array for each source, with no values if it is read in chunks.
  [[nodiscard]] Results run(std::vector<NamedArray>& inputs);

 private:
  void prepare(Pipeline& pipeline);
  [[nodiscard]] streaming::Demands demands(Pipeline& pipeline);
  [[nodiscard]] std::string objection(const Chunking& chunking, bool whole_fits);

  Job& job_;
  std::int64_t memory_ = 0;
  std::vector<bool> kept_;  // by output: it is cut, and gathered in memory
  std::vector<streaming::Lane> lanes_;
  std::unique_ptr<streaming::ChunkedRun> chunked_;
};

// Applies --split to the demands of a run of `graph`.
void apply_split(const Graph& graph, const std::string& split, streaming::Demands& demands);

}  // namespace perch::files
