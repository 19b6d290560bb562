#include "ops/resampling/interpolation.h"

#include <numbers>

#include "ops/support/values.h"

namespace perch::ops {
namespace {

Expr triangle(const Expr& distance) { return maximum(1 - distance, 0); }

// Keys' cubic, which has that slope at a distance of 1.
Expr cubic(const Expr& distance, double slope) {
  const Expr inner =
      multiply_add(multiply_add(distance, slope + 2, -slope - 3), distance * distance, 1);
  const Expr to_end = distance - 2;
  const Expr outer = (distance - 1) * slope * (to_end * to_end);
  return where(distance < 1, inner, where(distance < 2, outer, 0));
}

// Exact at whole distances, so that a sample is reproduced.
Expr lanczos(const Expr& distance, int lobes) {
  const Expr angle = distance * std::numbers::pi;
  const Expr waves = apply(Prim::sin, {angle}) * apply(Prim::sin, {angle / lobes});
  const Expr is_zero = equal(distance, apply(Prim::rint, {distance})) | (distance >= lobes);
  return where(distance < 1e-9, 1, where(is_zero, 0, lobes * waves / (angle * angle)));
}

}  // namespace

Interpolation opencv_interpolation(std::string_view method) {
  if (method == "cubic") return {2, [](const Expr& at) { return cubic(at, -0.75); }};
  if (method == "lanczos") return {4, [](const Expr& at) { return lanczos(at, 4); }, false};
  return {1, triangle};
}

Interpolation pillow_interpolation(std::string_view method) {
  if (method == "cubic") return {2, [](const Expr& at) { return cubic(at, -0.5); }};
  if (method == "lanczos") return {3, [](const Expr& at) { return lanczos(at, 3); }, false};
  return {1, triangle};
}

}  // namespace perch::ops
