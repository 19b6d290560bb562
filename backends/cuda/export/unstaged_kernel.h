#pragma once
#include <optional>

#include "planner/plan/plan.h"

namespace perch::cuda {

// The kernel with its tables and counters left in global memory, or none if it has them there. Its
// argument and constant blocks are the same. Its `shared_bytes` are what its schedule needs
// besides.
[[nodiscard]] std::optional<Kernel> unstaged_kernel(const Plan& plan, const Kernel& kernel);

}  // namespace perch::cuda
