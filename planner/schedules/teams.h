#pragma once
#include "planner/kernels/draft.h"

namespace perch::planner {

// Whether a team of threads can hold a whole row of the kernel in registers.
[[nodiscard]] bool can_hold_rows(const Problem& problem, const Storage& storage,
                                 const Draft& draft);

// Lays a kernel of the rows or the march schedule over teams: as few threads to a row as keep
// memory busy, with their vectors along whichever axis runs through memory.
void choose_teams(const Problem& problem, const Storage& storage, Draft& draft);

}  // namespace perch::planner
