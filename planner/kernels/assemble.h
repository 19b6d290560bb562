#pragma once
#include "planner/kernels/draft.h"

namespace perch::planner {

// Orders a draft's body into a program, and works out how each operand is read. What remains for
// the kernel is placement.
[[nodiscard]] Kernel assemble(Planning& planning, const Draft& draft);

}  // namespace perch::planner
