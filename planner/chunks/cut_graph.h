#pragma once
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/typed_graph.h"
#include "planner/plan/chunk_axis.h"

namespace perch {

// What cutting does to one expression. In a chunk, its axis has all the positions that `rate`
// gives. Those that lack their history or their rows ahead, or lie past `extent`, are invalid.
struct Cut : CutAxis {
  std::int64_t history = 0;   // how many earlier rows a row depends on
  std::int64_t ahead = 0;     // and how many later ones
  int pass = 0;               // the first in which it can be computed
  int carries = 0;            // how many running sums it is behind
  bool merged = false;        // a reduction over the rows: each chunk gives a partial
  bool collected = false;     // merged by joining the partials, as a `compress` along the rows is
  bool carried = false;       // a scan or a recurrence along the rows
  bool wraps = false;         // a view that reads past one end at the other
  ExprId obstacle = no_expr;  // what it depends on that needs all rows at once
  std::vector<ExprId> needs;
};

// Where to cut: these inputs along `axis`, and with them any axis that the graph ties to theirs.
struct CutRequest {
  std::vector<std::size_t> inputs;
  std::size_t axis = 0;
  bool open_ended = false;
  std::vector<ExprId> generated{};  // in place of inputs: generated extents of one length
};

struct NodeLabel {
  std::string name;
  Span span;
};

// A typed graph, and how each of its expressions runs on a few rows of one axis at a time.
struct CutGraph {
  std::shared_ptr<const TypedGraph> typed;
  CutRequest request;
  Rows rows;
  std::vector<Cut> cuts;  // by ExprId
  int passes = 0;
  std::optional<NodeLabel> collects;  // an output that is `collected`, which ranks cannot share
  std::optional<NodeLabel> recurs;    // a recurrence along the rows, which they cannot either
  std::optional<NodeLabel> obstacle;  // a node that needs all rows at once

  [[nodiscard]] ExprPool& pool() const { return *typed->pool; }
  [[nodiscard]] const Cut& of(ExprId id) const { return cuts[id]; }
  [[nodiscard]] const Cut& of(const Expr& expr) const { return of(expr.id()); }
  // The node that first needed an expression, or else the output.
  [[nodiscard]] NodeLabel node_of(ExprId id, std::size_t output = 0) const;
  // What `roots` need, and the roots, in rising order. It stops at merged results unless `deep`.
  [[nodiscard]] std::vector<ExprId> cone(std::vector<ExprId> roots, bool deep) const;
};

// Whatever it cannot prove to be independent of distant rows is an obstacle.
[[nodiscard]] CutGraph cut_graph(std::shared_ptr<const TypedGraph> typed, CutRequest request);

}  // namespace perch
