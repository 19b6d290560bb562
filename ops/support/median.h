#pragma once
#include "core/ir/expr.h"

namespace perch::ops {

// As the op `median` gives it, which sorting.cpp defines.
[[nodiscard]] Expr median_along(const Expr& x, std::size_t axis);

}  // namespace perch::ops
