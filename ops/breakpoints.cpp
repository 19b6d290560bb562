#include "ops/support/axes.h"
#include "ops/support/curve.h"
#include "ops/support/declare.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

Expr interpolated(const Call& call) {
  const Type type = common_float({call["x"], call["xs"], call["ys"]});
  const Expr x = cast(call["x"], type);
  const Expr row = row_of(call, {call["xs"], call["ys"]});
  const Curve xs(call, "xs", type, row);
  const Curve ys(call, "ys", type, row);
  if (xs.size() != ys.size() || (xs.table().rank() == 2 && ys.table().rank() == 2 &&
                                 !same(xs.table().shape(), ys.table().shape()))) {
    fail(cat("\"xs\" and \"ys\" must match, but their shapes are ", sample_of(xs.table().shape()),
             " and ", sample_of(ys.table().shape())));
  }
  require(is_rising(xs.table()), "the \"xs\" of interp must be in rising order, with no NaN");

  const Expr passed = count_leading(xs, [&](const Expr& knot) { return knot <= x; });
  const Expr lower = maximum(passed - 1, 0);
  const Expr upper = minimum(passed, xs.size() - 1);
  const Expr x0 = xs[lower];
  const Expr x1 = xs[upper];
  const Expr y0 = ys[lower];
  const Expr y1 = ys[upper];
  const Expr rise = y1 - y0;
  const Expr slope = rise / (x1 - x0);
  Expr y = slope * (x - x0);
  y = y + y0;
  // Next to an infinite entry, the line is that infinity.
  y = where(is_nan(y) & (x > x0), where(equal(y0, y1), y0, slope * (x - x1) + y1), y);
  y = where((x <= x0) | (x >= x1), y0, y);
  if (call.has("left")) y = where(x < x0, cast(call["left"], type), y);
  return call.has("right") ? where(x > x1, cast(call["right"], type), y) : y;
}

// The type in which positions and edges compare as the numbers that they are.
Type comparable_type(const Expr& x, const Expr& edges) {
  const Type type = common_type({x, edges});
  const bool may_not_fit = is_integer(type) && (x.untyped() || edges.untyped());
  return may_not_fit && type != Type::u64 ? Type::i64 : type;
}

Expr bin_numbers(const Call& call) {
  const Type type = comparable_type(call["x"], call["bins"]);
  const Expr x = cast(call["x"], type);
  const Curve bins(call, "bins", type);
  const bool right = call.flag("right");
  const Expr rises = bins[0] <= bins[bins.size() - 1];
  const Expr backwards = (bins.size() - 1) - iota(call.pool(), {bins.size()}, 0);
  require(where(rises, is_rising(bins.table()), is_rising(bins[backwards])),
          "the \"bins\" of digitize must be in rising or in falling order, with no NaN");
  const auto is_passed = [&](const Expr& edge) { return (right ? x <= edge : x < edge) ^ rises; };
  return cast(count_leading(bins, is_passed), Type::i64);
}

Expr insertion_points(const Call& call) {
  const Type type = comparable_type(call["x"], call["table"]);
  const Expr x = cast(call["x"], type);
  const Curve table(call, "table", type);
  const bool right = call.choice("side", {"left", "right"}) == "right";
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
