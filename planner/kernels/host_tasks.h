#pragma once
#include "planner/arrays/schedule.h"
#include "planner/kernels/draft.h"

namespace perch::planner {

// Adds a task for each requirement of a live node, and one for each array that lowering left to
// the host. The checks come as early as they can, as the arrays may rely on them.
[[nodiscard]] Drafts add_host_tasks(const Problem& problem, const ArraySchedule& schedule,
                                    Drafts drafts);

}  // namespace perch::planner
