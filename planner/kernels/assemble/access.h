#pragma once
#include "planner/kernels/affine.h"
#include "planner/kernels/assemble/size_program.h"

namespace perch::planner {

// Describes an affine address into `buffer` for a kernel over `domain`, and finds whether it walks
// through memory in step with the kernel's elements.
[[nodiscard]] Access access_for(const Storage& storage, SizeProgram& sizes, BufferId buffer,
                                const Affine& address, const Shape& domain);

}  // namespace perch::planner
