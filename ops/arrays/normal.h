#pragma once
#include "core/ir/expr.h"

namespace perch::ops {

// The standard normal quantile of `(bits + 0.5) / 2^n`: an f32 for a u32, and an f64 for a u64. The
// f32 is made of exact primitives, so it is the same on every device.
[[nodiscard]] Expr normal_from_bits(const Expr& bits);

}  // namespace perch::ops
