#include <numbers>

#include "core/ir/loop.h"
#include "ops/support/axes.h"
#include "ops/support/declare.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

Expr sum_over(const Expr& x, const Axes& axes) {
  std::uint8_t bits = 0;
  for (const std::size_t axis : axes) bits |= 1U << axis;
  return reduce(x, {Statistic::sum, bits});
}

// That of a mean: integers give f64.
Type mean_type(const std::vector<Expr>& values) {
  return is_float(values[0].type()) ? common_float(values) : Type::f64;
}

Expr weights_for(const Call& call, const Expr& x, const Axes& axes) {
  if (!call.has("weights")) return broadcast_to(number(call.pool(), 1), x.shape());
  const Expr weights = call["weights"];
  if (same(weights.shape(), x.shape())) return weights;
  Shape along;
  for (const std::size_t axis : axes) along.push_back(x.shape()[axis]);
  if (!same(weights.shape(), along)) {
    fail_shape(fmt::format("weights of shape {} do not fit an array of shape {}",
                           sample_of(weights.shape()), sample_of(x.shape())),
               "they need its shape, or with axis=, the extents of those axes");
  }
  return spread(weights, axes, x.shape());
}

Expr weighted_mean(const Call& call) {
  const Expr x = call["x"];
  const Axes axes = listed_axes(call, "axis", x.rank());
  const Expr weights = weights_for(call, x, axes);
  const Expr wide = cast(weights, Type::f64);
  const Expr total = sum_over(cast(x, Type::f64) * wide, axes);
  const Expr mean = cast(total / sum_over(wide, axes), mean_type({x, weights}));
  return call.flag("keepdims") ? with_unit_axes(mean, axes) : mean;
}

// All elements along the axis but the last, and all but the first.
std::pair<Expr, Expr> ends_of_steps(const Expr& x, std::size_t axis) {
  const Size count = maximum(x.shape()[axis] - 1, 0);
  return {narrow(x, axis, 0, count), narrow(x, axis, 1, count)};
}

Expr trapezoid_sum(const Call& call) {
  const Expr y = call["y"];
  const std::int64_t given_axis = call.integer("axis");
  const std::size_t axis = checked_axis(given_axis, y.rank());
  const Expr spacing = call[call.has("x") ? "x" : "dx"];
  const auto [left, right] = ends_of_steps(cast(y, Type::f64), axis);
  const Expr heights = right + left;
  Expr widths = cast(spacing, Type::f64);
  if (call.has("x")) {
    const std::size_t own = widths.rank() == 1 ? 0 : checked_axis(given_axis, widths.rank());
    if (!same(widths.shape()[own], y.shape()[axis])) {
      fail_shape(fmt::format("positions of shape {} do not fit values of shape {} along axis {}",
                             sample_of(widths.shape()), sample_of(y.shape()), given_axis));
    }
    const auto [from, to] = ends_of_steps(spacing, own);
    widths = distance_between(to, from);
    if (widths.rank() == 1) widths = spread(widths, {axis}, heights.shape());
  }
  const Expr areas = widths * heights;
  const Expr sum = sum_over(areas, {checked_axis(given_axis, areas.rank())});
  return cast(sum / 2, mean_type({y, spacing}));
}

Expr highest_first(const Call& call) {
  const Expr given = call["p"];
  if (given.rank() != 1) {
    fail_shape(fmt::format("\"p\" must have one axis, not the shape {}", sample_of(given.shape())));
  }
  const Type type = product_type(given, call["x"]);
  const Expr p = coerce(given, type);
  const Expr x = coerce(call["x"], type);
  return loop(number(x.pool(), p.shape()[0]), {broadcast_to(typed(x, 0, type), x.shape())},
              [&](const std::vector<Expr>& sum, const Expr& k) {
                const Expr term = gather(p, {k});
                return LoopStep{{sum[0] * x + term}};
              })[0];
}

Expr is_close(const Call& call) {
  const Type type = common_float({call["x"], call["y"]});
  const Expr x = cast(call["x"], type);
  const Expr y = cast(call["y"], type);
  const Expr bound = call["atol"] + call["rtol"] * apply(Prim::abs, {y});
  const Expr is_near = apply(Prim::abs, {x - y}) <= bound;
  const Expr close = (is_near & is_finite(y)) | equal(x, y);
  return call.flag("equal_nan") ? close | (is_nan(x) & is_nan(y)) : close;
}

Expr log_of_sum(const Call& call) {
  const Type type = common_float({call["x"], call["y"]});
  const Expr x = cast(call["x"], type);
  const Expr y = cast(call["y"], type);
  const Expr rest = apply(Prim::log1p, {apply(Prim::exp, {-apply(Prim::abs, {x - y})})});
  // Equal infinities have no distance.
  return maximum(x, y) + where(equal(x, y), std::numbers::ln2, rest);
}

}  // namespace

void add_numerics(Registry& registry) {
  define(registry,
         {"average",
          group::reductions,
          "The weighted mean. That of integers is f64. Weights that add up to 0 give NaN or an "
          "infinity.",
          {param::input("x", "The values."),
           param::option("axis", "An axis or a list; None is all.", "None"),
           param::input("weights", "Of the shape of `x`, or of the axes; None is equal.", "None"),
           param::option("keepdims", "Whether reduced axes stay, as 1.", "False")},
          weighted_mean,
          "that of two sums"});
  define(registry,
         {"trapezoid",
          group::reductions,
          "The integral along an axis, by the trapezoidal rule. That of integers is f64.",
          {param::input("y", "The values."),
           param::input("x", "Their positions; None is evenly spaced.", "None"),
           param::uniform("dx", "That spacing.", "1.0"), param::option("axis", "The axis.", "-1")},
          trapezoid_sum,
          "that of `sum`"});
  define(registry,
         {"polyval",
          group::lookups,
          "A polynomial, by Horner's rule. Integers stay integers, and a list of them counts "
          "as i64.",
          {param::table("p", "The coefficients, the highest power first."),
           param::input("x", "The positions.")},
          highest_first});
  const OpParameter x = param::input("x", "The first operand.");
  const OpParameter y = param::input("y", "The second one.");
  define(registry, {"isclose",
                    group::logic,
                    "Whether `abs(x - y) <= atol + rtol * abs(y)`, or the two are equal.",
                    {x, y, param::uniform("rtol", "The relative tolerance.", "1e-05"),
                     param::uniform("atol", "The absolute one.", "1e-08"),
                     param::option("equal_nan", "Whether NaN is close to NaN.", "False")},
                    is_close});
  define(registry, {"logaddexp",
                    group::functions,
                    "`log(exp(x) + exp(y))`, without overflow.",
                    {x, y},
                    log_of_sum,
                    "4 ULP of the result or of 1, whichever is larger"});
}

}  // namespace perch::ops
