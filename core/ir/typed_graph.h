#pragma once
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/placement.h"
#include "core/base/source.h"
#include "core/ir/expr.h"
#include "core/ir/value_guard.h"
#include "perch/array.hpp"

namespace perch {

struct TypedInput {
  std::string name;
  Span span;
  Expr expr;
  bool live = true;    // whether an output names it, even for its shape alone
  bool smooth = true;  // neighbours are alike, as in a photograph; affects only speed
};

// A uniform or a table.
struct TypedParameter {
  std::string name;
  Span span;
  Expr expr;    // a leaf, or the entries that a table's formula gives; missing as a node's may be
  Array value;  // of a leaf, on the host
  Changes changes = Changes::often;
  std::optional<Placement> pin;
};

struct TypedNode {
  std::string name;
  Span span;
  Expr expr;         // missing in a pass over chunks that does not compute it
  bool live = true;  // whether an output depends on it
};

struct TypedOutput {
  std::string name;
  Span span;
  Expr expr;
};

// A pipeline as expressions, for one set of input shapes: all that the planner knows of it.
struct TypedGraph {
  std::string name;
  bool fast_math = false;
  std::unique_ptr<ExprPool> pool;
  std::vector<TypedInput> inputs;          // by the immediate of an `input`
  std::vector<TypedParameter> parameters;  // by the immediate of a `parameter`
  std::vector<TypedNode> nodes;            // by the `owner` of an expression
  std::vector<TypedOutput> outputs;
  std::vector<std::size_t> frozen;    // parameters whose values were read to build the expressions
  bool assumes_shapes = false;        // of some input that is read
  std::vector<std::string> notes;     // those shapes, and where state is kept
  std::vector<std::string> warnings;  // each with its place
  std::vector<ValueGuard> value_guards{};
};

}  // namespace perch
