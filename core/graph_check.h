#pragma once
#include <cstddef>
#include <vector>

#include "core/graph.h"

namespace perch {

// Finds every fault that does not depend on shapes: a reserved, repeated or unknown name, an
// unknown op, a call whose arguments do not fit its parameters, a cycle. Throws at the first.
void check_graph(const Graph& graph);

}  // namespace perch
