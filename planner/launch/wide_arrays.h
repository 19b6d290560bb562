#pragma once
#include "planner/plan/plan.h"

namespace perch::planner {

// Chooses the arrays that each flat kernel moves a vector at a time. The body reads and writes the
// others by address.
[[nodiscard]] Plan choose_wide_arrays(Plan plan);

}  // namespace perch::planner
