#pragma once
#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "planner/plan/chunk_axis.h"
#include "planner/plan/plan.h"

// A chunk is a run of rows that is processed at once. A pass is one trip over all the chunks.
namespace perch {

struct CutGraph;

// An input or output of the whole run.
struct CutPort {
  std::string name;
  Type type = Type::f32;
  Dims shape;
  CutAxis cut;
  std::optional<std::size_t> collected{};  // for an output: the merge that it is

  [[nodiscard]] bool is_cut() const { return cut.axis != uncut; }
};

// A result over all the rows, of which each chunk gives a partial.
struct Merge {
  std::string node;
  Span span;
  ExprId expr = no_expr;   // in `ChunkPlan::graph`
  bool collected = false;  // a `compress`, whose partials are joined rather than combined
  CutAxis terms;           // of the array that it reads
};

// What goes from each chunk to the next: the total of a scan along the rows, or a recurrence's
// state.
struct Carry {
  std::string node;
  ExprId expr = no_expr;  // in `ChunkPlan::graph`
  Type type = Type::f64;  // of the total
  Dims shape;
  // What merges a chunk's gain into the total. A state has none, and is replaced.
  std::optional<Combiner> combiner{};
};

// What tells a pass where its chunk is, in rows of the whole.
template <class T>
struct ChunkBounds {
  T first{};  // the first that it holds
  T own{};    // the first of its own, which follows its history
  T end{};    // the end of its own, padded
  T next{};   // the first that the next chunk holds
};

struct ChunkPass {
  // The plan of one full chunk; none if it has no outputs.
  // Its inputs are `inputs`, `results`, then the total before the chunk of each of `carries`.
  // Its outputs are `outputs`, the partial of each of `merges`, then what each of `carries` gains.
  std::shared_ptr<const Plan> plan;
  std::vector<std::size_t> inputs;   // among ChunkPlan::inputs
  std::vector<std::size_t> results;  // among ChunkPlan::merges, from earlier passes
  std::vector<std::size_t> outputs;  // among ChunkPlan::outputs
  std::vector<std::size_t> merges;   // among ChunkPlan::merges
  std::vector<Carry> carries;
  // The halo: the rows before and after its own that a chunk also reads.
  std::int64_t history = 0;
  std::int64_t ahead = 0;
  int carry_depth = 0;  // the longest chain of running sums
};

// How a run at one set of shapes stays within its memory: whole, in chunks, or not at all.
struct ChunkPlan {
  std::int64_t memory = 0;  // the most that it may use
  std::int64_t bytes = 0;   // what it does use
  std::string reason;
  std::optional<Error> refusal{};  // what a run throws, if neither way will do

  // The rest is for a run in chunks.
  Rows rows{};
  std::int64_t chunk_rows = 0;       // a chunk's own
  int buffers = 1;                   // how many chunks are in flight, each with its own memory
  std::int64_t room_to_collect = 0;  // bytes, for each collected merge

  std::vector<CutPort> inputs{};
  std::vector<CutPort> outputs{};
  std::vector<Merge> merges{};
  std::vector<ChunkPass> passes{};
  ChunkPass epilogue{};  // runs once, for the outputs that are neither cut nor collected

  // The parameters of each pass are those of the whole graph, and then these.
  ChunkBounds<std::size_t> bounds{};
  std::vector<std::size_t> frozen{};  // parameters whose values may be built into a pass
  // A pass is planned from this, also for a shorter chunk that its own plan does not hold for.
  std::shared_ptr<const CutGraph> graph{};

  [[nodiscard]] bool is_cut() const { return rows.axis != uncut; }
  [[nodiscard]] std::int64_t chunk_count() const {
    return is_cut() ? (rows.count - 1) / chunk_rows + 1 : 1;
  }
  [[nodiscard]] std::size_t parameter_count() const { return bounds.next + 1; }
  // The most rows that a chunk holds in `pass`, with its halo.
  [[nodiscard]] std::int64_t rows_held(const ChunkPass& pass) const {
    const std::int64_t held = pass.history + chunk_rows + pass.ahead;
    return rows.wraps ? held : std::min(held, rows.padded());
  }
};

}  // namespace perch
