#pragma once
#include "planner/kernels/draft.h"

namespace perch::planner {

// Derives from its index expressions how, and how often, each operand of `kernel` is read, which
// operands are values to be placed, and how many bytes the rest move.
void find_patterns(const Problem& problem, const Storage& storage, const Plan& plan,
                   const Draft& draft, Kernel& kernel);

}  // namespace perch::planner
