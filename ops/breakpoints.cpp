#include "ops/support/axes.h"
#include "ops/support/curve.h"
#include "ops/support/declare.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

struct Point {
  Expr x;
  Expr y;
};

// The line through `left` and `right`, at an `x` strictly between them.
Expr line_at(const Expr& x, const Point& left, const Point& right) {
  const Expr run = right.x - left.x;
  const Expr slope = (right.y - left.y) / run;
  const Expr usual = slope * (x - left.x) + left.y;

  // That is NumPy's formula, but its slope may overflow or underflow, and its ends be infinite.
  const double least_normal = x.type() == Type::f64 ? std::numeric_limits<double>::min()
                                                    : std::numeric_limits<float>::min();
  const Expr is_sound = is_finite(usual) & (apply(Prim::abs, {slope}) >= least_normal);
  const Expr scale = where(is_finite(run), 1, typed(x, 0.5, x.type()));
  const Expr start = -(left.x * scale);
  const Expr share = multiply_add(x, scale, start) / multiply_add(right.x, scale, start);
  // The share is NaN after a breakpoint at -inf, from which any finite x is all the way.
  return where(is_sound | is_nan(x), usual, mix(left.y, right.y, apply(Prim::fmin, {share, 1})));
}

Expr interpolated(const Call& call) {
  const Type type = common_float({call["x"], call["xs"], call["ys"]});
  const Expr x = cast(call["x"], type);
  if (has_nothing_to_look_up(x, call["xs"]) && is_empty_curve(call["ys"])) return x;
  const Expr row = row_of(call, {call["xs"], call["ys"]});
  const Curve xs(call, "xs", type, row);
  const Curve ys(call, "ys", type, row);
  if (!same(xs.length(), ys.length()) || (xs.table().rank() == 2 && ys.table().rank() == 2 &&
                                          !same(xs.table().shape(), ys.table().shape()))) {
    fail_shape(fmt::format("\"xs\" and \"ys\" must match, but their shapes are {} and {}",
                           sample_of(xs.table().shape()), sample_of(ys.table().shape())));
  }
  xs.require_entries();
  require(is_rising(xs.table()), "the \"xs\" of interp must be in rising order, with no NaN");

  const Expr passed = count_leading(xs, [&](const Expr& knot) { return knot <= x; });
  const Expr lower = maximum(passed - 1, 0);
  const Expr upper = minimum(passed, xs.last());
  const Point left{xs[lower], ys[lower]};
  const Point right{xs[upper], ys[upper]};
  const Expr is_on_a_point = (x <= left.x) | (x >= right.x);
  Expr y = where(is_on_a_point, left.y, line_at(x, left, right));
  if (call.has("left")) y = where(x < left.x, cast(call["left"], type), y);
  return call.has("right") ? where(x > right.x, cast(call["right"], type), y) : y;
}

Expr zeros_like(const Expr& x) { return broadcast_to(typed(x, 0, Type::i64), x.shape()); }

Expr bin_numbers(const Call& call) {
  const Expr x = cast(call["x"], comparable_type(call["x"], call["bins"]));
  if (is_empty_curve(call["bins"])) return zeros_like(x);
  const Curve bins(call, "bins", comparable_type(call["bins"], call["x"]));
  const bool right = call.flag("right");
  const Expr rises = bins[0] <= bins[bins.last()];
  const Expr backwards = bins.last() - iota(call.pool(), {bins.length()}, 0);
  require(where(rises, is_rising(bins.table()), is_rising(bins[backwards])),
          "the \"bins\" of digitize must be in rising or in falling order, with no NaN");
  const auto is_passed = [&](const Expr& edge) { return (right ? x <= edge : x < edge) ^ rises; };
  return cast(count_leading(bins, is_passed), Type::i64);
}

Expr insertion_points(const Call& call) {
  const Expr x = cast(call["x"], comparable_type(call["x"], call["table"]));
  const bool right = call.choice("side", {"left", "right"}) == "right";
  if (is_empty_curve(call["table"])) return zeros_like(x);
  const Curve table(call, "table", comparable_type(call["table"], call["x"]));
  const auto is_passed = [&](const Expr& known) {
    return right ? (known <= x) | is_nan(x) : (known < x) | (is_nan(x) & ~is_nan(known));
  };
  return cast(count_leading(table, is_passed), Type::i64);
}

}  // namespace

void add_breakpoints(Registry& registry) {
  define(registry,
         {"interp",
          group::lookups,
          "Linear interpolation between uneven breakpoints. NaN gives NaN. It computes in the "
          "promoted "
          "float type of `x`, `xs` and `ys`.",
          {param::input("x", "The positions."),
           param::table("xs", "The breakpoints, in rising order."),
           param::table("ys", "The value at each breakpoint."),
           param::uniform("left", "The result below the first breakpoint; None clamps.", "None"),
           param::uniform("right", "The result above the last breakpoint; None clamps.", "None"),
           row_parameter()},
          interpolated});
  define(registry, {"digitize",
                    group::lookups,
                    "The number of the bin that each value falls in, as i64.",
                    {param::input("x", "The values."),
                     param::table("bins", "The edges, in rising or falling order."),
                     param::option("right", "Whether a bin holds its right edge.", "False")},
                    bin_numbers});
  define(registry, {"searchsorted",
                    group::lookups,
                    "Where each value would go in a sorted table, as i64.",
                    {param::table("table", "In rising order, with any NaN last."),
                     param::input("x", "The values."),
                     param::option("side", "\"left\" or \"right\" of equal entries.", "\"left\"")},
                    insertion_points});
}

}  // namespace perch::ops
