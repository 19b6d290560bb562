#pragma once
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "core/ir/expr.h"

namespace perch {

// A graph's expressions for one set of input shapes.
struct TypedGraph {
  std::unique_ptr<ExprPool> pool;
  std::vector<Expr> inputs;
  std::vector<Expr> parameters;  // a leaf each, or the expression of a table with a formula
  std::vector<Expr> nodes;       // a node's index is the `owner` of what its formula made
  std::vector<Expr> outputs;
  std::vector<bool> live_nodes;     // whether an output depends on the node
  std::vector<bool> live_inputs;    // whether an output names the input, even for its shape alone
  std::vector<std::size_t> frozen;  // parameters whose values were read to build the expressions
  std::vector<std::string> notes;   // the shapes that were assumed
};

// Resolves names and calls each op's body. An input with no shape gets its declared one, made long
// where that leaves it open. Extents stay symbolic, except declared numbers and a last axis of up
// to four channels on an input of several axes; those, and named axes, are guarded.
// Throws an Error with the place of the first fault.
[[nodiscard]] TypedGraph elaborate(const Graph& graph,
                                   std::span<const std::optional<Dims>> input_shapes,
                                   bool share_repeats = true);

}  // namespace perch
