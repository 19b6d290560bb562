#pragma once
#include <string>

#include "planner/plan/grid.h"

namespace perch::cuda {

// A header-free CUDA file for one kernel of a plan. Its text does not depend on the shapes of a run
// or on any value that is not a literal.
//
// Its entry points, which `launches_of` lists, take the argument block by value. The constant
// block, if there is one, is `<kernel>_constants`. A flat kernel that reduces is relocatable code,
// to be linked with backends/cuda/compile/collectives.cu. Shared memory is dynamic.
[[nodiscard]] std::string kernel_source(const Plan& plan, const Kernel& kernel);

// That file without its heading, its prelude and users' device functions.
[[nodiscard]] std::string kernel_code(const Plan& plan, const Kernel& kernel);

// Of the `scratch` field. It must be zero before the first launch; each launch leaves it ready for
// the next, of any length.
[[nodiscard]] GridFormula scratch_bytes(const Kernel& kernel);

}  // namespace perch::cuda
