#pragma once
#include <array>

#include "core/ir/expr.h"

namespace perch::ops {

// Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011): four random u32 for a counter of two u64,
// the low one first, and a u64 key.
[[nodiscard]] std::array<Expr, 4> philox(const Expr& low, const Expr& high, const Expr& key);

}  // namespace perch::ops
