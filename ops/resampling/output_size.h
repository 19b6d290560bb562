#pragma once
#include "ops/support/axes.h"

namespace perch::ops {

// The call's `size`: an extent of at least 1 for each of `count` axes.
[[nodiscard]] Shape output_size(const Call& call, std::size_t count);

// `x` with those extents along `axes`. Throws if it has no elements there to take them from.
[[nodiscard]] Shape resampled_shape(const Expr& x, const Axes& axes, const Shape& size);

}  // namespace perch::ops
