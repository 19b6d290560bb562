// NumPy's views that move elements along their axes.
#include "core/graph/op_argument.h"
#include "ops/support/border.h"
#include "ops/support/declare.h"
#include "ops/windows/arguments.h"

namespace perch::ops {
namespace {

Expr rolled_along(const Call& call, const Expr& x, std::size_t axis, const Expr& shift) {
  if (!is_integer(shift.type())) call.refuse("shift", "must hold integers");
  const Size extent = x.shape()[axis];
  std::vector<Expr> indices = coordinates(x.pool(), x.shape());
  Expr& index = indices[axis];
  const std::optional<Size> known = as_size(call, shift);
  if (known && known->is_fixed() && known->sample() >= -longest_window &&
      known->sample() <= longest_window) {
    index = border_index(index - *known, extent, Border::wrap);
  } else {
    // The one division is the host's.
    const Expr moved = index - cast(shift, Type::i64) % extent;
    index = where(moved < 0, moved + extent, moved);
  }
  return remap(x, indices, x.shape());
}

Expr rolled(const Call& call) {
  Expr x = call["x"];
  const std::size_t shifts = items_of(call.argument("shift")).size();
  const Shape shape = x.shape();
  std::vector<std::int64_t> axes{0};
  if (call.has("axis")) {
    axes = call.integers("axis");
  } else {
    x = flatten(x);
  }
  if (axes.size() == 1) axes.resize(shifts, axes[0]);
  const std::vector<Expr> by = numbers_for_axes(call, "shift", shifts == 1 ? 1 : axes.size());
  for (std::size_t at = 0; at < axes.size(); ++at) {
    x = rolled_along(call, x, checked_axis(axes[at], x.rank()), by[at % by.size()]);
  }
  return reshape(x, shape);
}

Expr with_window_axis(const Expr& x, std::size_t axis, std::int64_t size) {
  ExprPool& pool = x.pool();
  const Size extent = x.shape()[axis];
  if (is_late(extent)) fail("the array must have a length that is known before the run");
  if (less(extent, size)) {
    fail_shape(fmt::format("a window of {} does not fit axis {}, whose size is {}", size, axis,
                           extent.sample()));
  }
  Shape shape = x.shape();
  shape[axis] = extent - (size - 1);
  shape.emplace_back(size);
  require_countable(shape);
  std::vector<Expr> indices = coordinates(pool, shape);
  indices[axis] = make_window({.position = indices[axis],
                               .offset = indices.back(),
                               .low = 0,
                               .high = size - 1,
                               .extent = cast(number(pool, extent), Type::i64)});
  indices.pop_back();
  return remap(x, indices, shape);
}

Expr sliding_windows(const Call& call) {
  Expr x = call["x"];
  const std::size_t rank = x.rank();
  std::vector<std::int64_t> axes;
  for (std::int64_t axis = 0; std::cmp_less(axis, rank); ++axis) axes.push_back(axis);
  if (call.has("axis")) axes = call.integers("axis");
  if (items_of(call.argument("window_shape")).size() != axes.size()) {
    call.refuse("window_shape", fmt::format("must have a size for each of {} axes", axes.size()),
                "axis= says which axes those are.");
  }
  const Dims sizes = integers_for_axes(call, "window_shape", axes.size(), 1, highest_of(Type::i32));
  for (std::size_t at = 0; at < axes.size(); ++at) {
    x = with_window_axis(x, checked_axis(axes[at], rank), sizes[at]);
  }
  return x;
}

}  // namespace

void add_shifts(Registry& registry) {
  const OpParameter x = param::input("x", "The array.");
  define(registry,
         {"roll",
          group::windows,
          "`x` moved along an axis. What leaves at one end comes in at the other.",
          {x, keeping_integers(param::uniform("shift", "How far: one, or one for each axis.")),
           param::option("axis", "An axis or a list of them; None rolls `x` flattened.", "None")},
          rolled});
  define(registry, {"sliding_window_view",
                    group::windows,
                    "Every window that fits within `x`. The windows' own axes come last.",
                    {x, param::option("window_shape", "A window's size along each axis."),
                     param::option("axis", "An axis or a list of them; all for None.", "None")},
                    sliding_windows});
}

}  // namespace perch::ops
