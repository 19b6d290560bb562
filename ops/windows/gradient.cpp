#include "ops/support/declare.h"
#include "ops/support/values.h"
#include "ops/windows/arguments.h"
#include "ops/windows/neighbours.h"

namespace perch::ops {
namespace {

// `x` as read `offset` further along `axis`, or at the nearest end.
Expr moved(const Expr& x, std::size_t axis, std::int64_t offset, Type type) {
  return neighbour(x, {{.axis = axis, .mode = {Border::nearest}}}, {number(x.pool(), offset)},
                   type);
}

// The slopes of `x` along one axis.
class Slopes {
 public:
  Slopes(const Expr& x, std::size_t axis, Type type)
      : x_(x),
        axis_(axis),
        type_(type),
        is_first_(iota(x.pool(), x.shape(), axis) < 1),
        is_last_(iota(x.pool(), x.shape(), axis) >= x.shape()[axis] - 1) {}

  [[nodiscard]] Expr evenly(const Expr& spacing, bool curves_at_ends) const {
    const Expr step = cast(spacing, type_);
    if (!curves_at_ends) return (at(1) - at(-1)) / where(is_first_ | is_last_, step, 2 * step);
    const auto one_sided = [&](std::int64_t side) {
      return 4 * at(side) - 3 * at(0) - at(2 * side);
    };
    return choose(one_sided(1), at(1) - at(-1), -one_sided(-1)) / (2 * step);
  }

  [[nodiscard]] Expr unevenly(const Expr& places, bool curves_at_ends) const {
    const auto distance = [&](std::int64_t offset) {
      const Expr gap = distance_between(moved(places, 0, offset, places.type()), places);
      return spread(cast(gap, type_), {axis_}, x_.shape());
    };
    const auto chord = [&](std::int64_t offset) { return (at(offset) - at(0)) / distance(offset); };
    // Of the parabola through the element and those two.
    const auto tangent = [&](std::int64_t a, std::int64_t b) {
      return (chord(a) * distance(b) - chord(b) * distance(a)) / (distance(b) - distance(a));
    };
    return curves_at_ends ? choose(tangent(1, 2), tangent(-1, 1), tangent(-1, -2))
                          : choose(chord(1), tangent(-1, 1), chord(-1));
  }

 private:
  [[nodiscard]] Expr at(std::int64_t offset) const { return moved(x_, axis_, offset, type_); }
  [[nodiscard]] Expr choose(const Expr& first, const Expr& inner, const Expr& last) const {
    return where(is_first_, first, where(is_last_, last, inner));
  }

  Expr x_;
  std::size_t axis_;
  Type type_;
  Expr is_first_;
  Expr is_last_;
};

// For each axis, a number or a vector of coordinates.
std::vector<Expr> spacings(const Call& call, std::size_t count) {
  const Argument& given = call.argument("spacing");
  if (count == 1) {
    const Expr only = call["spacing"];
    return {only.rank() == 1 && only.shape()[0].is(1) ? pick(only, 0, 0) : only};
  }
  if (given.kind == Argument::Kind::list && given.items.size() == count) {
    return call.arrays("spacing");
  }
  return numbers_for_axes(call, "spacing", count);
}

Expr gradient(const Call& call) {
  const Expr x = call["x"];
  const Axes axes = listed_axes(call, "axis", x.rank());
  if (axes.empty()) call.refuse("x", "needs an axis to take slopes along");
  const std::int64_t edge_order = call.integer("edge_order");
  const std::vector<Expr> spacing = spacings(call, axes.size());
  std::vector<Expr> results;
  for (std::size_t at = 0; at < axes.size(); ++at) {
    const Size extent = x.shape()[axes[at]];
    const std::string fault =
        fmt::format("axis {} needs at least {} elements for a gradient", axes[at], edge_order + 1);
    if (is_late(extent)) {
      require(number(x.pool(), extent) > edge_order, fault);
    } else if (!less(edge_order, extent)) {
      fail_shape(fault);
    }
    const Slopes slopes(x, axes[at], common_float({x}));
    if (spacing[at].rank() == 0) {
      results.push_back(slopes.evenly(spacing[at], edge_order == 2));
    } else if (same(spacing[at].shape(), {extent})) {
      results.push_back(slopes.unevenly(spacing[at], edge_order == 2));
    } else {
      call.refuse("spacing", fmt::format("must be a number, or the {} coordinates along axis {}",
                                         extent.sample(), axes[at]));
    }
  }
  return results.size() == 1 ? results[0] : stack(results, 0);
}

}  // namespace

void add_gradient(Registry& registry) {
  Op op{"gradient",
        group::windows,
        "Slopes by central differences, and one-sided ones at the ends. Those along several axes "
        "are stacked, so `gradient(x)[0]` is along the first.",
        {param::input("x", "The array."),
         param::uniform("spacing", "The step or the coordinates: one, or one for each axis.", "1"),
         param::option("axis", "An axis or a list of them; all for None.", "None"),
         param::option("edge_order", "The order of the differences at the ends.", "1", 1, 2)},
        gradient};
  // NumPy takes a third argument as another spacing.
  op.positional = 2;
  define(registry, std::move(op));
}

}  // namespace perch::ops
