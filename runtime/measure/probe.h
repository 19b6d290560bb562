#pragma once
#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "planner/plan/kernel.h"

namespace perch::measure {

// The smallest pipeline that reads some f32 values in one way: from the input `x`, through the
// values `t0`, `t1`..., to the output `y`.
struct Probe {
  Pattern pattern = Pattern::divergent;
  std::vector<std::int64_t> entries;  // of each table; with `uniform`, how many scalars
  std::int64_t length = 0;
  Changes changes = Changes::rarely;
  int repeats = 1;           // of each table's lookup or sweep, in a chain
  std::string source = "x";  // what the first read is given: an expression of x
};

[[nodiscard]] Graph probe_graph(const Probe& probe);

// The shape of `x`, which has about `length` elements.
[[nodiscard]] Dims probe_shape(const Probe& probe);

// "divergent 256+4096 x2, n=1048576, rarely".
[[nodiscard]] std::string probe_label(const Probe& probe);

}  // namespace perch::measure
