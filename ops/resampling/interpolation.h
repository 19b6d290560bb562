#pragma once
#include <string_view>

#include "core/ir/expr.h"

namespace perch::ops {

// A way to interpolate: how much a sample counts, by its distance in samples.
struct Interpolation {
  std::int64_t radius = 1;  // from which the weight is 0
  Expr (*weight)(const Expr& distance) = nullptr;
  bool sums_to_one = true;  // otherwise the weights are divided by their sum
};

// For "linear", "cubic" and "lanczos". The two libraries differ in the last two.
[[nodiscard]] Interpolation opencv_interpolation(std::string_view method);
[[nodiscard]] Interpolation pillow_interpolation(std::string_view method);

}  // namespace perch::ops
