#pragma once
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "perch/pipeline.hpp"
#include "planner/chunks/chunking.h"
#include "runtime/streaming/elements.h"
#include "runtime/streaming/lanes.h"
#include "runtime/streaming/merger.h"

namespace perch::streaming {

// What the choice between one whole run and a chunked one depends on.
struct Demands {
  std::vector<Dims> shapes;  // of every input
  // The inputs to cut. If empty, the largest and those of its shape.
  std::vector<std::size_t> inputs{};
  std::optional<std::size_t> axis{};  // if not given, the first that works
  bool open_ended = false;
  std::int64_t memory = 0;       // the most to use
  std::int64_t whole_bytes = 0;  // what one whole run would use
  bool overlap_pays = false;     // so a single pass is worth cutting even if the whole fits
  bool across_ranks = false;     // so it must be cut even if the whole fits
  // Why the caller cannot feed or store a run that is cut so; empty if it can.
  std::function<std::string(const Chunking&)> objection{};
};

// The rows [begin, end).
struct RowRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

struct Traffic {
  std::vector<Source> sources;  // by input
  std::vector<Sink> sinks;      // by output; only those that are cut are written
  RowRange rows;                // this rank's. At the end of a pipe, the run lowers `end`.
  Ranks ranks{};
  bool fails_alone = false;  // a failure ends the job by other means, so it need not be passed on
  // Called after each chunk, by one thread at a time, with the bytes that it moved.
  std::function<void(double share_done, std::int64_t bytes)> progress{};
};

// A pass, with a copy of its pipeline for each lane that computes.
struct PassRunner {
  ChunkPass pass;
  std::vector<Pipeline> pipelines;
};

// A graph that runs a chunk at a time, for one set of shapes.
class ChunkedRun {
 public:
  // Null where one whole run is right. Throws, before any work, if neither will do.
  [[nodiscard]] static std::unique_ptr<ChunkedRun> choose(const Graph& graph,
                                                          const Options& options,
                                                          const Demands& demands);

  ChunkedRun(std::shared_ptr<const Chunking> chunking, const Options& options);

  [[nodiscard]] const Chunking& chunking() const { return *chunking_; }
  [[nodiscard]] const ChunkPass& pass(int index) const { return runners_[index].pass; }
  [[nodiscard]] std::int64_t chunk_rows() const { return chunk_rows_; }
  [[nodiscard]] int lane_count() const { return lane_count_; }
  [[nodiscard]] std::int64_t bytes_used() const { return bytes_used_; }
  // The most rows before its own that a chunk reads.
  [[nodiscard]] std::int64_t history() const;
  // The most rows that a chunk holds in `pass`, if `own` are its own.
  [[nodiscard]] std::int64_t rows_held(const ChunkPass& pass, std::int64_t own) const;
  // Throws if a `compress` has kept more than there is room for.
  void check_collected(const ChunkPass& pass, std::span<const Merger> mergers) const;
  // An even share of the rows.
  [[nodiscard]] RowRange share_of(int rank, int count) const;

  // Takes on new values of the graph's uniforms and tables, in the same shapes.
  void set_values(const Graph& graph);
  // Gives the outputs that are not cut, by their index, on every rank. `lanes` must outlive this.
  [[nodiscard]] std::vector<Array> run(Traffic& traffic, std::vector<Lane>& lanes);

 private:
  // Settles the rows of a chunk and the count of lanes. False if the least exceeds `memory`.
  [[nodiscard]] bool fit(std::int64_t memory, int most_lanes);
  [[nodiscard]] std::int64_t chunk_bytes(std::int64_t rows) const;

  std::shared_ptr<const Chunking> chunking_;
  std::vector<PassRunner> runners_;
  std::int64_t chunk_rows_ = 0;
  std::int64_t bytes_used_ = 0;
  std::int64_t room_to_collect_ = 0;  // for each `compress`
  int lane_count_ = 1;
};

}  // namespace perch::streaming
