#pragma once
#include "ops/support/curve.h"

namespace perch::ops {

// As `count_leading`, for a `test` that compares `x` with the entries of a sorted curve. Where `x`
// is long, a guide table leaves each element only the few entries near it to search. A NaN in `x`
// may then pass every number untested, in whichever direction the curve runs.
[[nodiscard]] Expr count_passed(const Curve& curve, const Expr& x,
                                const std::function<Expr(const Expr&)>& test);

}  // namespace perch::ops
