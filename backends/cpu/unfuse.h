#pragma once
#include <memory>

#include "planner/plan/plan.h"

namespace perch::cpu {

// A plan for a GPU may have kernels that use their own totals. This gives one with the same buffers
// and sizes in which each phase of such a kernel is a step, and a running total is a scan.
[[nodiscard]] std::shared_ptr<const Plan> unfuse(std::shared_ptr<const Plan> plan);

}  // namespace perch::cpu
