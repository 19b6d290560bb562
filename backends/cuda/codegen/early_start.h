#pragma once
#include "planner/plan/plan.h"

// From sm_90 on, a kernel can start while the one before it still runs. That hides part of the time
// to fill a small table again after a uniform has changed.
namespace perch::cuda {

[[nodiscard]] bool is_setup(const Plan& plan, const Kernel& kernel);

// Whether `kernel` follows a setup kernel whose results it reads only to stage them. Its code then
// waits for that one before it stages, so it may be launched to overlap it, but nothing else.
[[nodiscard]] bool may_start_early(const Plan& plan, const Kernel& kernel);

}  // namespace perch::cuda
