#pragma once
#include <string>

#include "planner/plan/plan.h"

namespace perch::cuda {

// The plan's host tasks as C++, to be read beside its kernels. The library interprets them, so this
// is all a comment.
[[nodiscard]] std::string host_work(const Plan& plan);

}  // namespace perch::cuda
