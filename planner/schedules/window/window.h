#pragma once
#include "planner/kernels/draft.h"

namespace perch::planner {

// Gives the window schedule to a kernel that only stores, if it reads or writes its data out of
// step with its elements and a tile of it fits a thread. Returns whether it did.
bool try_window(const Problem& problem, const Storage& storage, Draft& draft);

}  // namespace perch::planner
