#pragma once
#include <string>

#include "planner/arrays/planning.h"

namespace perch::planner {

// An expression, much as a user would write it, for explanations. Deep parts become "...".
[[nodiscard]] std::string describe(const Planning& planning, ExprId id);

}  // namespace perch::planner
