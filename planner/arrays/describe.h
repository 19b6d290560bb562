#pragma once
#include <string>

#include "planner/arrays/storage.h"

namespace perch::planner {

// An expression, much as a user would write it, for explanations. Deep parts become "...".
[[nodiscard]] std::string describe(const Problem& problem, const Storage& storage, ExprId id);

}  // namespace perch::planner
