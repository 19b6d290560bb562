#pragma once
#include "planner/plan/plan.h"

namespace perch {

// The class of a run whose longest used input has `elements` elements.
[[nodiscard]] SizeClass size_class_of(std::int64_t elements);

// The length that every run of a class is planned for.
[[nodiscard]] double typical_length(SizeClass size_class);

}  // namespace perch
