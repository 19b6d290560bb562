#pragma once
#include "planner/plan/plan.h"

namespace perch::planner {

// Decides how much of each kernel is written out side by side: its vectors, the elements of a row,
// and the rounds of its loops. Run it after `choose_blocks` and `make_part_bodies`.
[[nodiscard]] Plan unroll(Plan plan);

}  // namespace perch::planner
