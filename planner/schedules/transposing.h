#pragma once
#include "planner/kernels/draft.h"

namespace perch::planner {

// Gives the transposing schedule to a kernel that only stores, if it reads an array whose
// neighbours in memory lie along another axis than its last. Returns whether it did.
bool try_transposing(const Problem& problem, const Storage& storage, Draft& draft);

}  // namespace perch::planner
