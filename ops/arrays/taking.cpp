#include <algorithm>

#include "ops/support/axes.h"
#include "ops/support/declare.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

// The call's "indices", brought within an axis as NumPy's `mode` says.
Expr positions_in(const Call& call, const Size& extent, std::string_view mode) {
  const Expr given = call["indices"];
  if (!is_integer(given.type())) {
    call.refuse("indices", fmt::format("must be integers, not {}", given.type()));
  }
  const Expr length = typed(given, extent, Type::i64);
  if (mode == "clip") return clamp_index(given, extent);
  if (mode == "wrap") {
    return cast(given % (given.type() == Type::u64 ? cast(length, Type::u64) : length), Type::i64);
  }
  require((given >= -length) & (given < length), "an index is out of range for its axis");
  if (!is_signed_integer(given.type())) return clamp_index(given, extent);
  return clamp_index(where(given < 0, given + length, given), extent);
}

Expr looked_up(const Expr& x, std::size_t axis, const std::vector<Expr>& indices) {
  const Expr result = gather(x, indices);
  require((number(x.pool(), x.shape()[axis]) > 0) |
              equal(number(x.pool(), element_count(result.shape())), 0),
          "an empty array cannot be indexed");
  return result;
}

Expr taken(const Call& call) {
  const auto [x, axis] = along_axis(call, call["x"]);
  const Expr positions =
      positions_in(call, x.shape()[axis], call.choice("mode", {"raise", "wrap", "clip"}));
  const auto at = static_cast<std::ptrdiff_t>(axis);
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + at), positions.shape().begin(), positions.shape().end());
  require_countable(shape);
  Axes own = other_axes({}, positions.rank());
  for (std::size_t& each : own) each += axis;
  std::vector<Expr> indices = coordinates(x.pool(), shape);
  const auto first = indices.begin() + at;
  indices.insert(indices.erase(first, first + std::ssize(own)),
                 own.empty() ? positions : spread(positions, own, shape));
  return looked_up(x, axis, indices);
}

Expr taken_along(const Call& call) {
  const auto [x, axis] = along_axis(call, call["x"]);
  const Expr positions = positions_in(call, x.shape()[axis], "raise");
  if (positions.rank() != x.rank()) {
    fail_shape(fmt::format("indices of shape {} need as many axes as an array of shape {}",
                           sample_of(positions.shape()), sample_of(x.shape())));
  }
  Shape others = x.shape();
  others[axis] = 1;
  const Shape shape = broadcast_shapes(positions.shape(), others);
  std::vector<Expr> indices = coordinates(x.pool(), shape);
  for (std::size_t each = 0; each < shape.size(); ++each) {
    if (is_stretched(others[each], shape[each])) indices[each] = number(x.pool(), 0);
  }
  indices[axis] = broadcast_to(positions, shape);
  return looked_up(x, axis, indices);
}

Expr first_that_holds(const Call& call) {
  const std::vector<Expr> conditions = call.arrays("condlist");
  std::vector<Expr> choices = call.arrays("choicelist");
  if (choices.size() != conditions.size()) {
    call.refuse("choicelist", fmt::format("must list one array for each of the {} conditions",
                                          conditions.size()));
  }
  choices.push_back(call["default"]);
  const Type type = common_type(choices);
  Expr result = coerce(choices.back(), type);
  for (std::size_t at = conditions.size(); at-- > 0;) {
    result = where(as_bool(conditions[at]), coerce(choices[at], type), result);
  }
  const auto is_untyped = [](const Expr& x) { return x.untyped(); };
  return {call.pool(), result.id(),
          std::ranges::all_of(choices, is_untyped) && std::ranges::all_of(conditions, is_untyped)};
}

Expr nonzero_positions(const Call& call) {
  const Expr x = call["x"];
  if (x.rank() == 0) fail_shape("nonzero needs an array with at least one axis");
  const Expr keep = flatten(as_bool(x));
  Expr rest = iota(x.pool(), keep.shape(), 0);
  if (!is_empty(keep.shape()[0])) rest = compress(rest, keep);
  std::vector<Expr> positions(x.rank());
  for (std::size_t axis = x.rank() - 1; axis > 0; --axis) {
    positions[axis] = rest % x.shape()[axis];
    rest = apply(Prim::floor_div, {rest, x.shape()[axis]});
  }
  positions[0] = rest;
  return stack(positions, 0);
}

}  // namespace

void add_taking(Registry& registry) {
  const OpParameter array = param::input("x", "The array.");
  define(registry,
         {"take",
          group::shapes,
          "The elements at some positions of an axis. A negative index counts from the end. One "
          "that is out of range is an error if it is uniform, and clamps if it is data.",
          {array, param::input("indices", "The positions, whose axes take the place of `axis`."),
           param::option("axis", "The axis; None flattens `x` first.", "None"),
           param::option("mode", "Or `'wrap'` or `'clip'`, for any index outside the axis.",
                         "'raise'")},
          taken});
  OpParameter rows = array;
  rows.numpy_name = "arr";
  define(registry,
         {"take_along_axis",
          group::shapes,
          "`take`, with its own indices for each row along the axis.",
          {rows, param::input("indices", "With as many axes as `x`; the others broadcast."),
           param::option("axis", "The axis; None flattens `x` first.", "-1")},
          taken_along});
  registry.add({"select",
                group::logic,
                "For each element, the choice whose condition is the first to be true.",
                {param::input("condlist", "A list of conditions."),
                 param::input("choicelist", "A list with an array for each."),
                 param::input("default", "Taken where none is true.", "0")},
                first_that_holds});
  registry.add({"nonzero",
                group::ordering,
                "The coordinates of the elements that are not 0, as i64 with a row for each axis, "
                "so that `nonzero(x)[0]` is NumPy's. The run waits, as for `compress`.",
                {array},
                nonzero_positions});
}

}  // namespace perch::ops
