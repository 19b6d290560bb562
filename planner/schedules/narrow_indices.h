#pragma once
#include "planner/kernels/draft.h"

namespace perch::planner {

// Does in 32 bits the arithmetic on positions that is known to fit them, which costs a GPU less
// than half. The plan may be narrowed to arrays that are small enough. Affine addresses stay as
// they are. Run once the schedule is chosen.
void narrow_indices(const Problem& problem, const Storage& storage, Draft& draft);

}  // namespace perch::planner
