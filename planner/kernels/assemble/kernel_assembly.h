#pragma once
#include "planner/kernels/assemble/size_program.h"
#include "planner/kernels/draft.h"

namespace perch::planner {

// The kernel that comes next in `plan`: a draft's body as a program, and how each operand is read.
[[nodiscard]] Kernel assemble_kernel(const Problem& problem, const Storage& storage,
                                     const Draft& draft, const Plan& plan, SizeProgram& sizes);

}  // namespace perch::planner
