#pragma once
#include "planner/kernels/draft.h"

namespace perch::planner {

// Lays a kernel that carries values over threads, one for each series or segment of one, and
// chooses which arrays its warps move a tile at a time.
void choose_series(const Problem& problem, const Storage& storage, Draft& draft);

}  // namespace perch::planner
