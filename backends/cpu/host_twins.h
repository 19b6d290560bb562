#pragma once
#include "planner/plan/plan.h"

namespace perch::cpu {

// Throws if the plan has a user's device function or callback that only a GPU can run.
void require_host_twins(const Plan& plan);

}  // namespace perch::cpu
