#pragma once
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/placement.h"
#include "core/base/types/rounding.h"
#include "core/graph/op.h"
#include "core/language/syntax.h"
#include "perch/array.hpp"

namespace perch {

// One axis of a declared shape: a fixed extent, or a name that stands for one extent everywhere.
struct DeclaredAxis {
  std::int64_t extent = -1;
  std::string name;
};

struct Input {
  std::string name;
  Type type = Type::f32;
  std::optional<std::vector<DeclaredAxis>> shape;
  std::string file;  // read when the command is given no other; resolved against the pipeline
  bool normalize = false;
  bool smooth = true;  // neighbours are alike, as in a photograph; affects only speed
  std::string doc;
  Span span;
};

// A table as a file gives it. A .cube file has f32 `values` of shape (n, 3), or (n, n, n, 3)
// indexed by red, green, blue, and these companions: "domain", (2, 3), the lower and upper bound of
// each channel; and with a shaper, "shaper", (m, 3), and "shaper_domain", (2, 3).
struct TableData {
  Array values;
  std::map<std::string, Array> companions;
  std::string file{};                  // its absolute path
  Rounding rounding = Rounding::none;  // of the values, if they are f32 for want of a type
};

// A uniform or a table. A table's companion is a parameter of its own, named `table.companion`.
struct Parameter {
  std::string name;
  bool is_table = false;
  Array value;           // on the host; unset for a table that `formula` defines
  bool untyped = false;  // then `value` is i64, f64 or bool
  SyntaxPtr formula;     // of `i`, for `formula_size` entries of `formula_type`
  std::int64_t formula_size = 0;
  Type formula_type = Type::f32;
  Changes changes = Changes::often;
  std::optional<Placement> pin;
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();
  std::string doc;
  Span span;
  std::string file{};                  // that a table was last read from, as in `TableData`
  bool is_f32_by_default = false;      // a table with no `type`
  Rounding rounding = Rounding::none;  // of such a table's entries
};

struct Output {
  std::string name;  // of a node, an input, a uniform or a table
  Span span;
};

// A pipeline as its author described it. Cheap to copy: formulas and values are shared.
struct Graph {
  std::string name;
  std::string description;
  bool fast_math = false;
  std::vector<Input> inputs;
  std::vector<Parameter> parameters;
  std::vector<Node> nodes;  // in any order
  std::vector<Output> outputs;
  std::shared_ptr<const Registry> ops;
  std::vector<std::string> files{};  // the absolute paths of the TOML that it was read from
  bool runs_once = false;            // so each state is its start, and nothing is kept
};

}  // namespace perch
