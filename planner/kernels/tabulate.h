#pragma once
#include <vector>

#include "planner/kernels/draft.h"

namespace perch::planner {

// Replaces each chain that depends only on one 8- or 16-bit value and on uniforms with a lookup,
// where the cost model says that this pays. Returns the kernels that fill those tables. They run
// the same expressions on the same device, so no element changes by a bit.
[[nodiscard]] std::vector<Draft> tabulate(Planning& planning, Draft& draft);

}  // namespace perch::planner
