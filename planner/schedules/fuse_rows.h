#pragma once
#include "planner/kernels/draft.h"

namespace perch::planner {

// Merges into each kernel that reduces or scans rows the later kernels that use its results only in
// their own row, while a team can hold a row. What no other step reads then stays in registers.
[[nodiscard]] Drafts fuse_rows(const Problem& problem, Drafts drafts);

}  // namespace perch::planner
