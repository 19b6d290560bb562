#pragma once
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/elaborate.h"

// How a graph can run on a few rows of one axis at a time. A row is one position along that axis.
namespace perch {

inline constexpr int uncut = -1;

// The rows of a pipe are planned for as this many. It is prime, so that no reshape divides it.
inline constexpr std::int64_t unknown_rows = 1'000'000'007;

// What cutting does to one expression.
struct Cut {
  int axis = uncut;
  std::int64_t extent = 0;    // along `axis`, which a reshape makes differ from the count of rows
  std::int64_t history = 0;   // how many earlier rows a row depends on
  int pass = 0;               // the first in which it can be computed
  int carries = 0;            // how many running sums it is behind
  bool merged = false;        // a reduction over the rows: each chunk gives a part
  bool carried = false;       // a running sum along the rows
  ExprId delay = no_expr;     // of a view of earlier rows: the scalar that it steps back by
  ExprId obstacle = no_expr;  // what it depends on that needs all rows at once
  std::vector<ExprId> needs;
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
  std::optional<Obstacle> obstacle;

  [[nodiscard]] const Cut& of(const Expr& expr) const { return cuts[expr.id()]; }
  // Where `row` starts along an axis of `extent`.
  [[nodiscard]] std::int64_t position(std::int64_t row, std::int64_t extent) const;
  // What `roots` need, and the roots, in rising order. It stops at merged results unless `deep`.
  [[nodiscard]] std::vector<ExprId> cone(std::vector<ExprId> roots, bool deep) const;
};

// Whatever it cannot prove to be independent of later rows is an obstacle.
[[nodiscard]] std::shared_ptr<const Chunking> cut_into_chunks(Graph graph, CutRequest request);

// One sweep over the rows, as an ordinary graph of one chunk.
struct ChunkPass {
  // Its inputs are `inputs`, `results`, then the total before the chunk of each of `carries`.
  // Its outputs are `outputs`, the parts of each of `merges`, then what each of `carries` gains.
  // Its last three uniforms are rows: the chunk's first, its first that is not mere history, and
  // the next chunk's first.
  Graph graph;
  std::vector<std::size_t> inputs;   // of the whole graph
  std::vector<ExprId> results;       // merged in earlier passes
  std::vector<std::size_t> outputs;  // of the whole graph
  std::vector<ExprId> merges;
  std::vector<ExprId> carries;
  std::int64_t history = 0;
  int carry_depth = 0;
};

// The passes over the rows, and then one more, run once, for the outputs that are not cut.
[[nodiscard]] std::vector<ChunkPass> passes_of(const std::shared_ptr<const Chunking>& chunking);

// The parts of a merged expression, all in its shape. Float sums are f64.
//   sum, prod, min, max, bin counts   the value
//   mean                              count, sum
//   var, std                          count, shift, mean less the shift, variance
//   argmin, argmax                    count, extreme, its position among all rows
[[nodiscard]] std::size_t part_count(Statistic statistic);
[[nodiscard]] Statistic merged_statistic(const ExprNode& node);

}  // namespace perch
