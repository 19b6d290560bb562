// SciPy's filters that are sums of weighted neighbours.
#include "core/ir/loop.h"
#include "ops/support/curve.h"
#include "ops/support/declare.h"
#include "ops/support/values.h"
#include "ops/windows/arguments.h"
#include "ops/windows/neighbours.h"

namespace perch::ops {
namespace {

constexpr std::int64_t largest_radius = longest_window / 2;
constexpr std::int64_t highest_order = 16;
constexpr double least_sigma = 1e-15;  // SciPy leaves an axis alone up to this

Expr correlated(const Call& call, const Axes& axes, bool convolves, bool skips_zeros) {
  const Expr x = call["x"];
  const TapArray weights(call, "weights", axes.size());
  const Type type = common_float({x, weights.array()});
  require_one_mode(call);
  WindowAxes window = centred_window(call, axes, weights.shape());
  for (WindowAxis& along : window) {
    if (convolves) along = {along.axis, along.size, -along.first, -1, along.mode};
  }
  skips_zeros = skips_zeros && weights.has_literal_zero();
  const auto weight = [&](const TapIndex& tap) {
    return skips_zeros && weights.is_literal_zero(tap) ? Expr() : weights.at(tap, type);
  };
  return sum_of_neighbours(x, window, type, weight, skips_zeros);
}

Expr along_one_axis(const Call& call, bool convolves) {
  return correlated(call, {checked_axis(call.integer("axis"), call["x"].rank())}, convolves, false);
}

Expr along_axes(const Call& call, bool convolves) {
  return correlated(call, listed_axes(call, "axes", call["x"].rank()), convolves, true);
}

// The taps that correlate with a Gaussian's derivative of that order, in f64.
Expr gaussian_taps(const Expr& sigma, std::int64_t radius, std::int64_t order) {
  ExprPool& pool = sigma.pool();
  const Expr precision = 1 / maximum(sigma * sigma, least_sigma * least_sigma);
  const auto distance = [&](const Expr& tap) { return cast(radius - tap, Type::f64); };
  const auto bell = [&](const Expr& at) {
    return apply(Prim::exp, {-0.5 * precision * (at * at)});
  };
  const std::int64_t size = 2 * radius + 1;
  const Expr total = fold(size, typed(sigma, 0, Type::f64), [&](const Expr& sum, const Expr& tap) {
    return sum + bell(distance(tap));
  });
  const Expr at = distance(iota(pool, {size}, 0));
  Expr taps = bell(at) / total;
  // Hermite's recurrence.
  Expr lower = typed(sigma, 0, Type::f64);
  for (std::int64_t done = 0; done < order; ++done) {
    lower = std::exchange(taps, -precision * (at * taps + done * lower));
  }
  return taps;
}

std::int64_t radius_for(const Call& call, const Expr& sigma) {
  const Expr truncate = call["truncate"];
  if (truncate.rank() > 0) call.refuse("truncate", "must be one number");
  const auto radius =
      call.current_integer(cast(cast(truncate, Type::f64) * sigma + 0.5, Type::i64));
  if (!radius) {
    call.refuse("sigma", "must follow from numbers and uniforms, as it sets the radius",
                "give radius= too.");
  }
  if (*radius > largest_radius) {
    call.refuse("sigma", fmt::format("gives a radius of {}, and the largest is {}", *radius,
                                     largest_radius));
  }
  return std::max<std::int64_t>(*radius, 0);
}

Expr gaussian(const Call& call) {
  Expr x = call["x"];
  const Type type = common_float({x});
  const Axes axes = listed_axes(call, "axes", x.rank());
  const std::size_t count = axes.size();
  const std::vector<Expr> sigmas = numbers_for_axes(call, "sigma", count);
  const std::vector<BorderMode> modes = border_modes(call, count);
  const Dims orders = integers_for_axes(call, "order", count, 0, highest_order);
  const Dims radii =
      call.has("radius") ? integers_for_axes(call, "radius", count, 0, largest_radius) : Dims();
  for (std::size_t at = 0; at < count; ++at) {
    const Expr sigma = cast(sigmas[at], Type::f64);
    const std::int64_t radius = call.has("radius") ? radii[at] : radius_for(call, sigma);
    const Expr is_wide = sigma > least_sigma;
    const bool is_skipped = orders[at] > 0 ? call.current_integer(is_wide) == 0
                                           : radius == 0 || call.known_integer(is_wide) == 0;
    if (is_skipped) continue;
    const Expr taps = cast(gaussian_taps(sigma, radius, orders[at]), type);
    x = sum_of_neighbours(x, {{axes[at], 2 * radius + 1, -radius, 1, modes[at]}}, type,
                          [&](const TapIndex& tap) { return entry(taps, tap, type); });
  }
  return cast(x, type);
}

// One division, at the end, keeps the mean of equal integers exact.
Expr box_mean(const Call& call) {
  Expr x = call["x"];
  const Type type = common_float({x});
  const Axes axes = listed_axes(call, "axes", x.rank());
  const Dims sizes = integers_for_axes(call, "size", axes.size(), 1, longest_window);
  double terms = 1;
  for (WindowAxis along : centred_window(call, axes, sizes)) {
    if (along.mode.cval) along.mode.cval = cast(along.mode.cval, type) * terms;
    x = sum_of_neighbours(x, {along}, type, [&](const TapIndex&) { return typed(x, 1, type); });
    terms *= static_cast<double>(along.size);
  }
  return cast(x, type) / terms;
}

}  // namespace

void add_linear_filters(Registry& registry) {
  const OpParameter x = param::input("x", "The array.");
  const OpParameter axis = param::option("axis", "The axis to filter along.", "-1");
  const OpParameter line = param::table("weights", "The weights, along one axis.");
  const OpParameter block =
      param::table("weights", "The weights, with an axis for each of `axes`.");
  const auto add = [&](const char* name, const char* doc, std::vector<OpParameter> parameters,
                       OpParameter last, std::function<OpResults(const Call&)> body) {
    parameters.insert(parameters.end(), {mode_parameter(), cval_parameter(), std::move(last)});
    define(registry, {name, group::windows, doc, std::move(parameters), std::move(body)});
  };
  add("correlate1d", "The sum of `weights[k] * x[i + k - size(weights) // 2]` along one axis.",
      {x, line, axis}, origin_parameter(),
      [](const Call& call) { return along_one_axis(call, false); });
  add("convolve1d", "The sum of `weights[k] * x[i - k + size(weights) // 2]` along one axis.",
      {x, line, axis}, origin_parameter(),
      [](const Call& call) { return along_one_axis(call, true); });
  add("correlate_nd", "`correlate1d` along several axes at once: SciPy's `ndimage.correlate`.",
      {x, block, axes_parameter()}, origin_parameter(),
      [](const Call& call) { return along_axes(call, false); });
  add("convolve_nd", "`convolve1d` along several axes at once: SciPy's `ndimage.convolve`.",
      {x, block, axes_parameter()}, origin_parameter(),
      [](const Call& call) { return along_axes(call, true); });
  add("gaussian_filter", "A Gaussian blur, or one of its derivatives, axis by axis.",
      {x, param::uniform("sigma", "The standard deviation: one, or one for each axis.", "", 0),
       param::uniform("truncate", "The radius, in standard deviations.", "4.0", 0),
       param::option("radius", "The radius in elements, in place of `truncate`.", "None"),
       axes_parameter()},
      param::option("order", "Which derivative: one, or one for each axis.", "0"), gaussian);
  add("uniform_filter", "The mean of a box around each element.",
      {x, param::option("size", "The box's side: one, or one for each axis.", "3"),
       axes_parameter()},
      origin_parameter(), box_mean);
}

}  // namespace perch::ops
