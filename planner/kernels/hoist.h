#pragma once
#include "planner/kernels/draft.h"

namespace perch::planner {

// Moves the work that is the same for a whole run out of the body and onto the host, so that only
// its results travel. A pinned value travels as it is, and exact arithmetic on it stays behind.
// Run after tabulation, which needs to see whole chains.
[[nodiscard]] Drafts hoist(const Problem& problem, Drafts drafts);

}  // namespace perch::planner
