#pragma once
#include "planner/arrays/storage.h"

namespace perch::planner {

// An address into `buffer`, worked out in 32 bits where the buffer is small enough for that.
[[nodiscard]] ExprId narrow_address(const Problem& problem, const Storage& storage, BufferId buffer,
                                    ExprId address);

}  // namespace perch::planner
