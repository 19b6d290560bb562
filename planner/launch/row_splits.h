#pragma once
#include "planner/plan/plan.h"

namespace perch::planner {

// Gives each kernel of the rows schedule its teams, and the rule by which a run splits its rows.
// The rule does not depend on the size of the card, so neither do the bits of the results.
[[nodiscard]] Plan split_rows(Plan plan);

}  // namespace perch::planner
