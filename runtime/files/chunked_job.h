#pragma once
#include <memory>
#include <string>
#include <vector>

#include "runtime/files/job.h"
#include "runtime/streaming/chunked_run.h"

namespace perch::files {

// A job that runs a chunk at a time. The job and its pipeline must outlive it.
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
  void plan(Pipeline& pipeline);
  [[nodiscard]] std::string unsupported_reason(const ChunkPlan& chunks, bool whole_fits);
  void connect_inputs(std::vector<NamedArray>& inputs, streaming::RunIo& io);

  Job& job_;
  std::int64_t memory_ = 0;
  std::vector<bool> kept_;  // by output: it is cut, and gathered in memory
  std::vector<streaming::ChunkBuffer> buffers_;
  std::unique_ptr<streaming::ChunkedRun> chunked_;
};

}  // namespace perch::files
