#include "ops/resampling/resize_taps.h"

#include "ops/resampling/interpolation.h"

// Positions are worked out in integers. But where a rounding decides which sample is taken, they
// are worked out in f64, step by step as the library does it.
namespace perch::ops {
namespace {

Expr real(const Expr& value) { return cast(value, Type::f64); }
Expr rounded_down(const Expr& value) { return cast(apply(Prim::floor, {value}), Type::i64); }
Expr divided_down(const Expr& value, const Size& by) { return apply(Prim::floor_div, {value, by}); }

// The curve is stretched by `width / to`.
Taps interpolating(const Interpolation& curve, const Size& from, const Size& to,
                   const Size& width) {
  const Size reach = width * (2 * curve.radius);
  // Twice `to` times the position among the samples.
  const auto centre = [=](const Expr& position) { return position * (from * 2) + (from - to); };
  return {.count = width == to ? 2 * curve.radius : groups_of(to, reach),
          .first = [=](const Expr& at) { return divided_down(centre(at) - reach, to * 2) + 1; },
          .weight =
              [=](const Expr& at, const Expr& source) {
                const Expr distance = apply(Prim::abs, {source * (to * 2) - centre(at)});
                return curve.weight(real(distance) / (width * 2));
              },
          .sums_to_one = curve.sums_to_one};
}

Taps opencv_nearest(ExprPool& pool, const Size& from, const Size& to) {
  const Expr step = opencv_step(pool, from, to);
  return {1, [=](const Expr& at) { return rounded_down(real(at) * step); }};
}

// Each sample counts by the share of the result that it covers.
Taps overlapping(const Size& from, const Size& to) {
  return {.count = to.is(1) ? from : groups_of(to, from) + 1,
          .first = [=](const Expr& at) { return divided_down(at * from, to); },
          .weight =
              [=](const Expr& at, const Expr& source) {
                const Expr start = maximum(at * from, source * to);
                const Expr end = minimum((at + 1) * from, (source + 1) * to);
                return real(maximum(end - start, 0)) / from;
              }};
}

// As `overlapping`, but the second sample stands for all after the first.
Taps overlapping_two(ExprPool& pool, const Size& from, const Size& to) {
  Taps taps = opencv_nearest(pool, from, to);
  taps.count = 2;
  taps.weight = [=, first = taps.first](const Expr& at, const Expr& source) {
    const Expr second = first(at) + 1;
    const Expr rest = real(maximum((at + 1) * from - second * to, 0) % from) / from;
    return where(source < second, 1 - rest, where(equal(source, second), rest, 0));
  };
  return taps;
}

Taps opencv_area(ExprPool& pool, const Expr& grows, const Size& from, const Size& to) {
  const Taps two = overlapping_two(pool, from, to);
  const Taps all = overlapping(from, to);
  if (grows.node().prim == Prim::constant) return grows.node().immediate != 0 ? two : all;
  return {maximum(all.count, 2),
          [=](const Expr& at) { return where(grows, two.first(at), all.first(at)); },
          [=](const Expr& at, const Expr& source) {
            return where(grows, two.weight(at, source), all.weight(at, source));
          }};
}

// The samples whose centres lie within the result count alike.
Taps pillow_box(ExprPool& pool, const Size& from, const Size& to) {
  const Expr step = real(number(pool, from)) / to;
  const Expr width = maximum(step, 1);
  const auto centre = [=](const Expr& at) { return (real(at) + 0.5) * step; };
  return {.count = groups_of(to, maximum(from, to)),
          .first = [=](const Expr& at) { return rounded_down(centre(at) - width / 2 + 0.5); },
          .weight =
              [=](const Expr& at, const Expr& source) {
                const Expr offset = (real(source) - centre(at) + 0.5) * (1 / width);
                const Expr end = rounded_down(centre(at) + width / 2 + 0.5);
                return real((offset > -0.5) & (offset <= 0.5) & (source < end));
              },
          .sums_to_one = false};
}

}  // namespace

Expr opencv_step(ExprPool& pool, const Size& from, const Size& to) {
  return 1 / (real(number(pool, to)) / from);
}

Taps resize_taps(ExprPool& pool, const ResizeMethod& method, const Size& from, const Size& to) {
  if (!method.antialias) {
    if (method.name == "nearest") return opencv_nearest(pool, from, to);
    if (method.name == "area") return opencv_area(pool, method.grows, from, to);
    return interpolating(opencv_interpolation(method.name), from, to, to);
  }
  if (method.name == "nearest") {
    return {1, [=](const Expr& at) { return divided_down(at * (from * 2) + from, to * 2); }};
  }
  if (method.name == "area") return pillow_box(pool, from, to);
  Taps taps = interpolating(pillow_interpolation(method.name), from, to, maximum(from, to));
  taps.sums_to_one = false;
  taps.drops_outside = true;
  return taps;
}

}  // namespace perch::ops
