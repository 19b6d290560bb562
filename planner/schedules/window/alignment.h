#pragma once
#include "planner/kernels/draft.h"

namespace perch::planner {

// Whether an i64 is a multiple of `factor` in every run. The plan may be narrowed for that.
[[nodiscard]] bool is_multiple(const Problem& problem, ExprId value, std::int64_t factor);

// Whether each row of the run starts on a whole `unit` of bytes, so that nothing needs shifting.
[[nodiscard]] bool is_aligned(const Problem& problem, const Storage& storage,
                              const WindowDraft::Run& run, std::int64_t unit);

}  // namespace perch::planner
