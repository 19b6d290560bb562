#pragma once
#include "core/base/json.h"
#include "planner/explain/summary.h"

namespace perch::explain {

// The object that `plan --json` prints for one architecture. See docs/plans.md.
[[nodiscard]] Json json_of(const Plan& plan, const Summary& summary);

}  // namespace perch::explain
