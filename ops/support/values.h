#pragma once
#include "core/graph/op.h"

// Small elementwise pieces that several ops are built from.
namespace perch::ops {

// A number of the given type, in the pool of `near`.
[[nodiscard]] Expr typed(const Expr& near, const Arg& value, Type type);

[[nodiscard]] Expr as_bool(const Expr& x);
[[nodiscard]] Expr is_nan(const Expr& x);
[[nodiscard]] Expr is_finite(const Expr& x);

// NaN stays NaN.
[[nodiscard]] Expr clamp(const Expr& x, const Arg& lo, const Arg& hi);

// The smallest f32 or f64 above the finite `x`.
[[nodiscard]] Expr next_up(const Expr& x);

// The point `fraction` of the way from `a` to `b`, without overflow. It is any infinity that either
// is, and NaN between opposite ones.
[[nodiscard]] Expr mix(const Expr& a, const Expr& b, const Expr& fraction);

// `a - b` as f64. Wide integers, such as times in nanoseconds, lose no digits on the way.
[[nodiscard]] Expr distance_between(const Expr& a, const Expr& b);

// The type in which NumPy would multiply these. It takes a list of integers for i64.
[[nodiscard]] Type product_type(const Expr& a, const Expr& b);

// `a * b + c`, rounded once.
[[nodiscard]] Expr multiply_add(const Arg& a, const Arg& b, const Arg& c);

}  // namespace perch::ops
