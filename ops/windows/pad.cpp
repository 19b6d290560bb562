#include "core/graph/op_argument.h"
#include "ops/support/border.h"
#include "ops/support/declare.h"
#include "ops/support/median.h"
#include "ops/windows/arguments.h"

namespace perch::ops {
namespace {

struct Ends {
  Argument before;
  Argument after;
};

// NumPy broadcasts such an argument to the shape (rank, 2).
std::vector<Ends> ends_for_axes(const Call& call, std::string_view name, std::size_t rank) {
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

Size count_from(const Call& call, std::string_view name, const Argument& given) {
  const Size count = planned_size(call, name, given);
  if (less(count, 0)) call.refuse(name, "cannot be negative");
  require_countable({count});
  return count;
}

// One end of an axis, and the new elements there.
struct End {
  std::size_t axis;
  bool is_last;
  Size width;
  Expr from_outside;  // 0 for the outermost

  [[nodiscard]] Argument own(const Call& call, std::string_view name) const {
    const Ends ends = ends_for_axes(call, name, from_outside.rank())[axis];
    return is_last ? ends.after : ends.before;
  }
  [[nodiscard]] Expr part_of(const Expr& x, const Size& count) const {
    return narrow(x, axis, is_last ? x.shape()[axis] - count : 0, count);
  }
};

Expr ramp(const Call& call, const Expr& x, const End& end) {
  const Type type = is_float(x.type()) ? common_float({x}) : Type::f64;
  const Expr start = cast(end.own(call, "end_values").expr, type);
  const Expr step = (cast(end.part_of(x, 1), type) - start) / maximum(end.width, 1);
  const Expr value = cast(end.from_outside, type) * step + start;
  return is_integer(x.type()) ? apply(Prim::floor, {value}) : value;
}

Expr statistic(const Call& call, const std::string& mode, const Expr& x, const End& end) {
  Size count = x.shape()[end.axis];
  if (call.has("stat_length")) {
    count = minimum(count, count_from(call, "stat_length", end.own(call, "stat_length")));
    if (is_empty(count)) call.refuse("stat_length", "cannot be 0");
  }
  const Expr part = end.part_of(x, count);
  const Statistic kind = mode == "mean"      ? Statistic::mean
                         : mode == "maximum" ? Statistic::max
                                             : Statistic::min;
  Expr value = mode == "median" ? median_along(part, end.axis)
                                : reduce(part, {kind, static_cast<std::uint8_t>(1U << end.axis)});
  if (is_integer(x.type()) && is_float(value.type())) value = apply(Prim::rint, {value});
  return with_unit_axes(value, {end.axis});
}

Expr filling(const Call& call, const std::string& mode, const Expr& x, const End& end) {
  const Expr value = mode == "constant"      ? end.own(call, "constant_values").expr
                     : mode == "linear_ramp" ? ramp(call, x, end)
                                             : statistic(call, mode, x, end);
  return cval_as({.cval = value}, x.type());
}

// Nothing for a mode that computes its elements.
std::optional<Border> border_for(const std::string& mode) {
  if (mode == "edge") return Border::nearest;
  if (mode == "reflect") return Border::mirror;
  if (mode == "symmetric") return Border::reflect;
  return mode == "wrap" ? std::optional(Border::wrap) : std::nullopt;
}

Expr padded_along(const Call& call, const std::string& mode, const Expr& x, std::size_t axis,
                  const Size& before, const Size& after) {
  const Size extent = x.shape()[axis];
  if (is_late(extent)) call.refuse("x", "must have a length that is known before the run");
  Shape shape = x.shape();
  shape[axis] = extent + (before + after);
  require_countable(shape);
  if (mode != "constant" && is_empty(extent)) {
    if (is_empty(shape[axis])) return x;
    fail_shape(fmt::format("axis {} is empty, so only \"constant\" can pad it", axis));
  }
  std::vector<Expr> indices = coordinates(x.pool(), shape);
  const Expr position = indices[axis];
  indices[axis] = position - before;
  if (const std::optional<Border> border = border_for(mode)) {
    return view_at(x, indices, shape, {*border});
  }
  const Expr first = filling(call, mode, x, {axis, false, before, position});
  const Expr last = filling(call, mode, x, {axis, true, after, shape[axis] - 1 - position});
  const Expr outside = first.id() == last.id() ? first : where(position < before, first, last);
  if (is_empty(extent)) return broadcast_to(cast(outside, x.type()), shape);
  return view_at(x, indices, shape, {Border::nearest, outside});
}

Expr padded(const Call& call) {
  Expr x = call["x"];
  const std::string mode =
      call.choice("mode", {"constant", "edge", "reflect", "symmetric", "wrap", "linear_ramp",
                           "maximum", "minimum", "mean", "median"});
  const std::vector<Ends> widths = ends_for_axes(call, "pad_width", x.rank());
  for (std::size_t axis = 0; axis < widths.size(); ++axis) {
    const Size before = count_from(call, "pad_width", widths[axis].before);
    const Size after = count_from(call, "pad_width", widths[axis].after);
    if (!before.is(0) || !after.is(0)) x = padded_along(call, mode, x, axis, before, after);
  }
  return x;
}

}  // namespace

void add_pad(Registry& registry) {
  define(registry,
         {"pad",
          group::windows,
          "`x` with more elements at the ends of its axes. The modes have NumPy's names.",
          {param::input("x", "The array."),
           param::option("pad_width",
                         "How many: a number, `[before, after]`, or such a pair for each axis."),
           param::option("mode",
                         "`\"constant\"`, `\"edge\"`, `\"reflect\"`, `\"symmetric\"`, `\"wrap\"`, "
                         "`\"linear_ramp\"`, `\"maximum\"`, `\"minimum\"`, `\"mean\"` or "
                         "`\"median\"`.",
                         "\"constant\""),
           keeping_integers(param::uniform(
               "constant_values", "What `\"constant\"` adds, in the forms of `pad_width`.", "0")),
           param::uniform("end_values", "Where `\"linear_ramp\"` ends, in those forms.", "0"),
           param::option("stat_length",
                         "How many elements at an end give its statistic, in those forms; all for "
                         "None.",
                         "None")},
          padded});
}

}  // namespace perch::ops
