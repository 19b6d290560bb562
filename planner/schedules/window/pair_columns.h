#pragma once
#include "planner/kernels/draft.h"

namespace perch::planner {

// Takes the minima and maxima of 8- and 16-bit integers two at a time, for columns that are half a
// tile apart. Each pair stays in one register, also in a delay line. Nothing if there are none.
[[nodiscard]] std::optional<WindowDraft> pair_columns(ExprPool& pool, const WindowDraft& window);

}  // namespace perch::planner
