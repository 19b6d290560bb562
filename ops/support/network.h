#pragma once
#include "ops/support/axes.h"

// Sorting a few arrays against each other, element by element, with no stored keys.
namespace perch::ops {

// One array for each position along `axes`, which leave the shape. Their extents become fixed.
[[nodiscard]] std::vector<Expr> slices_along(const Expr& x, const Axes& axes);

// The least of `values` first, by `minimum` and `maximum`: one NaN makes all of them NaN.
[[nodiscard]] std::vector<Expr> sorted_by_network(std::vector<Expr> values);

// `values[index]`, for an index that is in range. A constant one leaves the others uncomputed.
[[nodiscard]] Expr one_of(std::vector<Expr> values, const Expr& index);

}  // namespace perch::ops
