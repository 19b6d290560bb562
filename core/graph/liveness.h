#pragma once
#include <vector>

#include "core/graph/graph.h"

namespace perch {

// What the outputs name, directly or through other nodes. It needs no shapes, so it can say which
// inputs a run must be given.
struct Liveness {
  std::vector<bool> inputs;
  std::vector<bool> nodes;
};

[[nodiscard]] Liveness liveness_of(const Graph& graph);

}  // namespace perch
