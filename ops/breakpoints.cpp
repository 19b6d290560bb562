#include "core/ir/loop.h"
#include "ops/support/axes.h"
#include "ops/support/curve.h"
#include "ops/support/declare.h"
#include "ops/support/guide.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

struct Point {
  Expr x;
  Expr y;
};

struct Segment {
  Point left;
  Point right;
};

Segment segment_from(const Curve& xs, const Curve& ys, const Expr& lower) {
  const bool has_two = xs.length().is_fixed() && xs.size() > 1;
  const Expr upper = has_two ? lower + 1 : minimum(lower + 1, xs.last());
  return {{xs[lower], ys[lower]}, {xs[upper], ys[upper]}};
}

// The line at an `x` strictly within the segment, whose slope may overflow or underflow, and whose
// ends may be infinite.
Expr line_without_slope(const Expr& x, const Segment& segment) {
  const auto& [left, right] = segment;
  const Expr scale = where(is_finite(right.x - left.x), 1, typed(x, 0.5, x.type()));
  const Expr start = -(left.x * scale);
  const Expr share = multiply_add(x, scale, start) / multiply_add(right.x, scale, start);
  // The share is NaN after a breakpoint at -inf, from which any finite x is all the way.
  return mix(left.y, right.y, apply(Prim::fmin, {share, 1}));
}

// The segment that starts at `lower`, at `x`. It is level beyond its ends.
Expr line_at(const Expr& x, const Curve& xs, const Curve& ys, const Expr& lower) {
  const auto [left, right] = segment_from(xs, ys, lower);
  const Expr slope = (right.y - left.y) / (right.x - left.x);
  const Expr as_numpy = slope * (x - left.x) + left.y;
  const Expr is_before = x <= left.x;
  const Expr is_after = x >= right.x;
  const Expr usual = where(is_after, right.y, where(is_before, left.y, as_numpy));

  const double least_normal = x.type() == Type::f64 ? std::numeric_limits<double>::min()
                                                    : std::numeric_limits<float>::min();
  const Expr has_slope = (apply(Prim::abs, {slope}) >= least_normal) | equal(left.y, right.y);
  const Expr is_sound = (is_finite(as_numpy) & has_slope) | is_before | is_after | is_nan(x);
  // A loop of one round is a branch, and the round in the index keeps the rare work inside it.
  return loop(number(x.pool(), 1), {usual}, [&](const auto&, const Expr& round) -> LoopStep {
    return {{line_without_slope(x, segment_from(xs, ys, lower + round))}, is_sound};
  })[0];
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

  const Expr passed = count_passed(xs, x, [&](const Expr& knot) { return ~(x < knot); });
  const Expr lower = maximum(minimum(passed, xs.last()) - 1, 0);
  Expr y = line_at(x, xs, ys, lower);
  if (call.has("left")) y = where(x < xs[0], cast(call["left"], type), y);
  return call.has("right") ? where(x > xs[xs.last()], cast(call["right"], type), y) : y;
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
  const Expr passed = count_passed(bins, x, is_passed);
  // NaN is above every edge, and so before all that fall.
  return cast(is_float(x.type()) ? where(rises | equal(x, x), passed, 0) : passed, Type::i64);
}

Expr insertion_points(const Call& call) {
  const Expr x = cast(call["x"], comparable_type(call["x"], call["table"]));
  const bool right = call.choice("side", {"left", "right"}) == "right";
  if (is_empty_curve(call["table"])) return zeros_like(x);
  const Curve table(call, "table", comparable_type(call["table"], call["x"]));
  const auto is_passed = [&](const Expr& known) {
    return right ? (known <= x) | is_nan(x) : (known < x) | (is_nan(x) & ~is_nan(known));
  };
  return cast(count_passed(table, x, is_passed), Type::i64);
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
  OpParameter sorted_table = param::table("table", "In rising order, with any NaN last.");
  sorted_table.numpy_name = "a";
  define(registry, {"searchsorted",
                    group::lookups,
                    "Where each value would go in a sorted table, as i64.",
                    {sorted_table, param::input("x", "The values."),
                     param::option("side", "\"left\" or \"right\" of equal entries.", "\"left\"")},
                    insertion_points});
}

}  // namespace perch::ops
