// NumPy's views that move elements along their axes.
#include "core/graph/op_argument.h"
#include "ops/support/border.h"
#include "ops/support/declare.h"
#include "ops/windows/arguments.h"

namespace perch::ops {
namespace {

struct Ends {
  Argument before;
  Argument after;
};

// NumPy broadcasts such an argument to the shape (rank, 2).
std::vector<Ends> ends_for_axes(const Call& call, std::string_view name, std::size_t rank) {
  const auto is_number = [](const Argument& item) {
    return item.kind == Argument::Kind::expr && item.expr.rank() == 0;
  };
  const auto refuse = [&] {
    call.refuse(name,
                fmt::format("must be a number, [before, after], or a list of {} such pairs", rank));
  };
  std::vector<Argument> rows = items_of(call.argument(name));
  if (std::ranges::all_of(rows, is_number)) rows = {call.argument(name)};
  if (rows.size() != 1 && rows.size() != rank) refuse();
  std::vector<Ends> ends;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::vector<Argument> pair = items_of(rows[axis % rows.size()]);
    if (pair.empty() || pair.size() > 2 || !std::ranges::all_of(pair, is_number)) refuse();
    ends.push_back({pair.front(), pair.back()});
  }
  return ends;
}

Border border_for_pad(const std::string& mode) {
  if (mode == "reflect") return Border::mirror;
  if (mode == "symmetric") return Border::reflect;
  return mode == "wrap" ? Border::wrap : Border::nearest;
}

Size width_of(const Call& call, const Argument& given) {
  const Size width = planned_size(call, "pad_width", given);
  if (less(width, 0)) call.refuse("pad_width", "cannot be negative");
  require_countable({width});
  return width;
}

Expr padded(const Call& call) {
  Expr x = call["x"];
  const std::string mode =
      call.choice("mode", {"constant", "edge", "reflect", "symmetric", "wrap"});
  const std::vector<Ends> widths = ends_for_axes(call, "pad_width", x.rank());
  const std::vector<Ends> values = ends_for_axes(call, "constant_values", x.rank());
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    const Size before = width_of(call, widths[axis].before);
    const Size after = width_of(call, widths[axis].after);
    if (before.is(0) && after.is(0)) continue;
    const Size extent = x.shape()[axis];
    if (is_late(extent)) call.refuse("x", "must have a length that is known before the run");
    Shape shape = x.shape();
    shape[axis] = extent + (before + after);
    require_countable(shape);
    std::vector<Expr> indices = coordinates(x.pool(), shape);
    BorderMode border{border_for_pad(mode)};
    if (mode == "constant") {
      const Expr first = cval_as({.cval = values[axis].before.expr}, x.type());
      const Expr last = cval_as({.cval = values[axis].after.expr}, x.type());
      border.cval = first.id() == last.id() ? first : where(indices[axis] < before, first, last);
    }
    indices[axis] = indices[axis] - before;
    if (!is_empty(extent)) {
      x = view_at(x, indices, shape, border);
    } else if (border.cval) {
      x = broadcast_to(cast(border.cval, x.type()), shape);
    } else if (!is_empty(shape[axis])) {
      fail_shape(fmt::format("axis {} is empty, so only \"constant\" can pad it", axis));
    }
  }
  return x;
}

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

OpParameter keeping_integers(OpParameter parameter) {
  parameter.keeps_integers = true;
  return parameter;
}

}  // namespace

void add_shifts(Registry& registry) {
  const OpParameter x = param::input("x", "The array.");
  define(registry,
         {"pad",
          group::windows,
          "`x` with more elements at the ends of its axes. The modes have NumPy's names.",
          {x,
           param::option("pad_width",
                         "How many: a number, `[before, after]`, or such a pair for each axis."),
           param::option(
               "mode", "`\"constant\"`, `\"edge\"`, `\"reflect\"`, `\"symmetric\"` or `\"wrap\"`.",
               "\"constant\""),
           keeping_integers(param::uniform(
               "constant_values", "What `\"constant\"` adds, in the forms of `pad_width`.", "0"))},
          padded});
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
