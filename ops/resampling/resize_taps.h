#pragma once
#include <functional>
#include <string>

#include "core/ir/expr.h"

namespace perch::ops {

struct ResizeMethod {
  std::string name;
  bool antialias = false;  // Pillow's meaning, and not OpenCV's
  Expr grows{};            // for OpenCV's "area": whether any of the axes does
};

// The samples behind each position of a resized axis: `count` neighbours, from `first`. Positions
// are i64. Scaling both extents alike changes no bit of a weight.
struct Taps {
  Size count;
  std::function<Expr(const Expr& position)> first;  // it may lie outside the axis
  // As f64. Empty where there is one tap.
  std::function<Expr(const Expr& position, const Expr& source)> weight{};
  bool sums_to_one = true;     // otherwise the weights are divided by their sum
  bool drops_outside = false;  // otherwise a tap past an end reads that end
};

[[nodiscard]] Taps resize_taps(ExprPool& pool, const ResizeMethod& method, const Size& from,
                               const Size& to);

// The distance between two results, in samples, as OpenCV rounds it.
[[nodiscard]] Expr opencv_step(ExprPool& pool, const Size& from, const Size& to);

}  // namespace perch::ops
