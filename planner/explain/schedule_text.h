#pragma once
#include <string>
#include <vector>

#include "planner/plan/plan.h"

namespace perch::explain {

// How a GPU runs the kernel at the planned shapes:
// "flat, in 65,536 blocks; vectors of 4 for x, y".
[[nodiscard]] std::string schedule_text(const Plan& plan, const Kernel& kernel);

// Of the buffers that move a vector at a time, each once.
[[nodiscard]] std::vector<std::string> wide_array_names(const Plan& plan, const Kernel& kernel);

}  // namespace perch::explain
