#pragma once
#include "planner/kernels/draft.h"

namespace perch::planner {

// Fills in `Port::may_overwrite`. The plan's steps are those of `drafts`.
[[nodiscard]] Plan find_safe_overwrites(const ExprPool& pool, const Drafts& drafts, Plan plan);

}  // namespace perch::planner
