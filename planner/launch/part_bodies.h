#pragma once
#include "planner/plan/plan.h"

namespace perch::planner {

// Gives each kernel of several parts the body that its blocks run. `Kernel::body` stays as it is,
// for a back end that holds the whole table.
[[nodiscard]] Plan make_part_bodies(Plan plan);

}  // namespace perch::planner
