#pragma once
#include "planner/estimate/estimate.h"

namespace perch::estimate {

// Of a step that is no kernel. One whose method is not known costs the moving of its arrays.
[[nodiscard]] StepCost algorithm_cost(const Plan& plan, const Step& step);

}  // namespace perch::estimate
