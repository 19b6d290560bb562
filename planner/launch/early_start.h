#pragma once
#include "planner/plan/plan.h"

namespace perch::planner {

// From sm_90 on, lets a kernel start while the setup kernel before it still runs, if it reads that
// one's results only to stage them. That hides part of the time to fill a small table again after
// a uniform has changed.
[[nodiscard]] Plan start_early(Plan plan);

}  // namespace perch::planner
