#pragma once
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "planner/chunks/plan_chunks.h"
#include "runtime/streaming/pass/chunk_buffer.h"
#include "runtime/streaming/pass/elements.h"
#include "runtime/streaming/pass/pass_runners.h"

namespace perch::streaming {

// What one run in chunks reads and writes, and whom it tells.
struct RunIo {
  std::vector<ElementReader> readers;  // by input
  std::vector<ElementWriter> writers;  // by output; only those that are cut are written
  std::vector<ParameterValue> values;  // by uniform or table
  RowRange rows;                       // this rank's. At the end of a pipe, the run lowers `end`.
  Ranks ranks{};
  // Called after each chunk, by one thread at a time, with the bytes that it moved.
  std::function<void(double share_done, std::int64_t bytes)> progress{};
};

// Carries out the chunks of a plan. `shared` must outlive it.
class ChunkedRun {
 public:
  // Plans a run of `graph` on dense inputs. Null where one whole run is right. Throws, before any
  // work, if neither will do.
  [[nodiscard]] static std::unique_ptr<ChunkedRun> plan(const SharedState& shared,
                                                        const Graph& graph,
                                                        std::span<const Dims> shapes,
                                                        const ChunkRequest& request);

  ChunkedRun(const SharedState& shared, std::shared_ptr<const ChunkPlan> chunks);

  [[nodiscard]] const ChunkPlan& chunks() const { return *chunks_; }

  // Gives the outputs that are not cut, by their index, on every rank. `buffers` must outlive this.
  [[nodiscard]] std::vector<Array> run(RunIo& io, std::vector<ChunkBuffer>& buffers);

 private:
  const SharedState& shared_;
  std::shared_ptr<const ChunkPlan> chunks_;
  std::deque<PassRunners> passes_;
  PassRunners epilogue_;
};

}  // namespace perch::streaming
