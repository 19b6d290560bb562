#pragma once
#include "ops/resampling/resize_taps.h"

namespace perch::ops {

// One pass of a resize.
struct AxisResize {
  std::size_t axis = 0;
  Size to;
  Type type = Type::f32;     // of the result
  bool is_finite = false;    // whether every sample is known to be
  bool is_repeated = false;  // whether an earlier pass made the samples
};

[[nodiscard]] Expr resize_axis(const Expr& x, const ResizeMethod& method, const AxisResize& pass);

}  // namespace perch::ops
