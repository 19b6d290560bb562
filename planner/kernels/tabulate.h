#pragma once
#include "planner/kernels/draft.h"

namespace perch::planner {

// Replaces each chain that depends only on one 8- or 16-bit value and on uniforms with a lookup,
// where the cost model says that this pays. Adds the kernels that fill those tables. They run
// the same expressions on the same device, so no element changes by a bit.
[[nodiscard]] Drafts tabulate(const Problem& problem, Drafts drafts);

}  // namespace perch::planner
