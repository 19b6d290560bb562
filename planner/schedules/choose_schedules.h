#pragma once
#include "planner/kernels/draft.h"

namespace perch::planner {

// Gives each kernel its schedule, and all but a flat one its launch.
[[nodiscard]] Drafts choose_schedules(const Problem& problem, Drafts drafts);

// Whether a kernel would repeat work that was left unstored for the window schedule to share.
[[nodiscard]] bool lacks_window(const Drafts& drafts);

}  // namespace perch::planner
