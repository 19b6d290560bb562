#pragma once
#include "planner/plan/plan.h"

namespace perch {

// The length that every run of a class is planned for.
[[nodiscard]] double typical_length(SizeClass size_class);

}  // namespace perch
