#pragma once
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/elaborate/elaborate.h"

// How a graph can run on a few rows of one axis at a time. A row is one position along that axis.
namespace perch {

inline constexpr int uncut = -1;

// The rows of a pipe are planned for as this many. It is prime, so that no reshape divides it.
inline constexpr std::int64_t unknown_rows = 1'000'000'007;

[[nodiscard]] constexpr std::int64_t whole_multiple(std::int64_t count, std::int64_t unit) {
  return (count + unit - 1) / unit * unit;
}

// An axis has `positions` for each so many `rows`, in lowest terms. A reshape or a slice with a
// step changes that.
struct Rate {
  std::int64_t positions = 1;
  std::int64_t rows = 1;

  // Missing unless it is positive, and fits.
  [[nodiscard]] std::optional<Rate> times(std::int64_t factor, std::int64_t divisor = 1) const;
  // Those of `count` rows, which is a multiple of `rows`.
  [[nodiscard]] std::int64_t positions_in(std::int64_t count) const {
    return count / rows * positions;
  }
  // The fewest that cover `count` positions.
  [[nodiscard]] std::int64_t rows_for(std::int64_t count) const {
    return whole_multiple(count, positions) / positions * rows;
  }
  bool operator==(const Rate&) const = default;
};

// What cutting does to one expression. In a chunk, its axis has all the positions that `rate`
// gives. Those that lack their history or their rows ahead, or lie past `extent`, hold rubbish.
struct Cut {
  int axis = uncut;
  std::int64_t extent = 0;  // along `axis`, in the whole array
  Rate rate;
  std::int64_t history = 0;  // how many earlier rows a row depends on
  std::int64_t ahead = 0;    // and how many later ones
  int pass = 0;              // the first in which it can be computed
  int carries = 0;           // how many running sums it is behind
  bool merged = false;       // a reduction over the rows: each chunk gives a part
  bool collected = false;    // merged by joining the parts, as a `compress` along the rows is
  bool carried = false;      // a running sum along the rows
  ExprId delay = no_expr;    // of a view of earlier rows: the scalar that it steps back by
  std::int64_t start = 0;    // of a slice along the rows
  std::int64_t step = 1;
  ExprId obstacle = no_expr;  // what it depends on that needs all rows at once
  std::vector<ExprId> needs;

  // Whether each chunk holds the same positions of both.
  [[nodiscard]] bool is_cut_as(const Cut& other) const {
    return extent == other.extent && rate == other.rate;
  }
};

struct CutRequest {
  std::vector<Dims> shapes;  // of every input
  // These inputs are cut along `axis`, and with them any axis that the graph ties to theirs.
  std::vector<std::size_t> inputs;
  std::size_t axis = 0;
  bool open_ended = false;  // the extent is `unknown_rows`
};

// A node that needs all rows at once.
struct Obstacle {
  std::string node;
  Span span;
};

struct Chunking {
  Graph graph;
  CutRequest request;
  TypedGraph typed;
  std::vector<Cut> cuts;  // by ExprId
  std::int64_t rows = 0;
  std::int64_t granule = 1;  // chunks start at multiples of this
  int passes = 0;
  bool sliced = false;               // it reads ahead, or an axis ends before its last row does
  std::optional<Obstacle> collects;  // an output that is `collected`, which ranks cannot share
  std::optional<Obstacle> obstacle;

  [[nodiscard]] const Cut& of(const Expr& expr) const { return cuts[expr.id()]; }
  // Where `row` starts along the whole axis of `cut`. It is a multiple of `granule`, or the end.
  [[nodiscard]] std::int64_t position(std::int64_t row, const Cut& cut) const;
  // The node that first needed an expression, or else the output.
  [[nodiscard]] Obstacle node_of(ExprId id, std::size_t output = 0) const;
  // The last chunk is filled up to this row.
  [[nodiscard]] std::int64_t padded_rows() const { return whole_multiple(rows, granule); }
  // What `roots` need, and the roots, in rising order. It stops at merged results unless `deep`.
  [[nodiscard]] std::vector<ExprId> cone(std::vector<ExprId> roots, bool deep) const;
};

// Whatever it cannot prove to be independent of distant rows is an obstacle.
[[nodiscard]] std::shared_ptr<const Chunking> cut_into_chunks(Graph graph, CutRequest request);

// One sweep over the rows, as an ordinary graph of one chunk.
struct ChunkPass {
  // Its inputs are `inputs`, `results`, then the total before the chunk of each of `carries`.
  // Its outputs are `outputs`, the parts of each of `merges`, then what each of `carries` gains.
  // Its last four uniforms are rows: the chunk's first, the first and the end of those that are its
  // own, and the next chunk's first.
  Graph graph;
  std::vector<std::size_t> inputs;   // of the whole graph
  std::vector<ExprId> results;       // merged in earlier passes
  std::vector<std::size_t> outputs;  // of the whole graph
  std::vector<ExprId> merges;
  std::vector<ExprId> carries;
  std::int64_t history = 0;
  std::int64_t ahead = 0;
  int carry_depth = 0;
};

// The passes over the rows, and then one more, run once, for the outputs that are neither cut nor
// collected.
[[nodiscard]] std::vector<ChunkPass> passes_of(const std::shared_ptr<const Chunking>& chunking);

// The parts of a merged expression, all in its shape. Float sums are f64.
//   sum, prod, min, max, bin counts   the value
//   compress                          the elements kept, in a length of their own
//   mean                              count, sum
//   var, std                          count, shift, mean less the shift, variance
//   argmin, argmax                    count, extreme, its position among all rows
[[nodiscard]] std::size_t part_count(Statistic statistic);
[[nodiscard]] Statistic merged_statistic(const ExprNode& node);

}  // namespace perch
