#include <algorithm>

#include "ops/support/axes.h"
#include "ops/support/declare.h"

namespace perch::ops {
namespace {

Expr reshaped(const Call& call) {
  const Expr x = call["x"];
  const Argument& given = call.argument("shape");
  Shape shape;
  std::optional<std::size_t> open_axis;
  for (const Argument& item :
       given.kind == Argument::Kind::list ? given.items : std::vector{given}) {
    const auto extent = item.kind == Argument::Kind::expr ? as_size(call, item.expr) : std::nullopt;
    if (!extent) {
      fail("\"shape\" must list integers that are known when planning",
           "use literals, size(x, axis), or uniforms with changes = \"never\"");
    }
    if (extent->is(-1) && !open_axis) {
      open_axis = shape.size();
      shape.emplace_back(1);
      continue;
    }
    if (less(*extent, 0)) fail("\"shape\" may hold one -1, and no other negative number");
    shape.push_back(*extent);
  }
  if (shape.size() > max_rank) fail(fmt::format("an array has at most {} axes", max_rank));
  require_countable(shape);
  if (!open_axis) return reshape(x, shape);
  Size& open = shape[*open_axis];
  open = element_count(x.shape()) / element_count(shape);
  // A last axis that stays as it is keeps its fixed extent, by which channels are known.
  const bool may_stay =
      *open_axis + 1 == shape.size() && x.rank() > 1 && x.shape().back().is_fixed();
  if (may_stay && may_specialize(open) && same(open, x.shape().back())) open = x.shape().back();
  return reshape(x, shape);
}

Expr transposed(const Call& call) {
  const Expr x = call["x"];
  Axes order = listed_axes(call, "axes", x.rank());
  if (!call.has("axes")) std::reverse(order.begin(), order.end());
  if (order.size() != x.rank()) fail_shape(fmt::format("\"axes\" must list all {} axes", x.rank()));
  return permute(x, order);
}

Expr flipped(const Call& call) {
  const Expr x = call["x"];
  std::vector<Expr> indices = coordinates(x.pool(), x.shape());
  for (const std::size_t axis : listed_axes(call, "axis", x.rank())) {
    indices[axis] = (x.shape()[axis] - 1) - indices[axis];
  }
  return remap(x, indices, x.shape());
}

Expr concatenated(const Call& call) {
  std::vector<Expr> parts = call.arrays("arrays");
  if (!call.has("axis")) std::transform(parts.begin(), parts.end(), parts.begin(), flatten);
  return concatenate(parts, along_axis(call, parts[0]).axis);
}

Expr differences(const Call& call) {
  Expr x = call["x"];
  const std::size_t axis = checked_axis(call.integer("axis"), x.rank());
  for (std::int64_t order = call.integer("n"); order > 0; --order) {
    const Size count = maximum(x.shape()[axis] - 1, 0);
    const Expr earlier = narrow(x, axis, 0, count);
    const Expr later = narrow(x, axis, 1, count);
    x = x.type() == Type::boolean ? later ^ earlier : later - earlier;
  }
  return x;
}

}  // namespace

void add_shapes(Registry& registry) {
  const OpParameter array = param::input("x", "The array.");
  const OpParameter arrays = param::input("arrays", "A list of arrays.");
  define(registry,
         {"reshape",
          group::shapes,
          "The same elements, in C order, in another shape.",
          {array, param::option("shape", "The extents. One may be -1, for what is left.")},
          reshaped});
  define(registry, {"ravel",
                    group::shapes,
                    "The elements in C order, along one axis.",
                    {array},
                    [](const Call& call) { return flatten(call["x"]); }});
  define(registry, {"transpose",
                    group::shapes,
                    "The axes in another order.",
                    {array, param::option("axes", "The new order; None reverses it.", "None")},
                    transposed});
  define(registry, {"flip",
                    group::shapes,
                    "The elements in reverse order.",
                    {array, param::option("axis", "An axis or a list; None is all.", "None")},
                    flipped});
  define(registry,
         {"stack",
          group::shapes,
          "Joins arrays of one shape along a new axis.",
          {arrays, param::option("axis", "Where the new axis goes; -1 interleaves.", "0")},
          [](const Call& call) {
            const std::vector<Expr> parts = call.arrays("arrays");
            std::size_t rank = 0;
            for (const Expr& part : parts) rank = std::max(rank, part.rank());
            return stack(parts, checked_axis(call.integer("axis"), rank + 1));
          }});
  define(registry, {"concatenate",
                    group::shapes,
                    "Joins arrays along an axis that they have.",
                    {arrays, param::option("axis", "The axis; None flattens them first.", "0")},
                    concatenated});
  define(registry, {"diff",
                    group::shapes,
                    "Each element less the one before it.",
                    {array, param::option("n", "How many times.", "1", 0, 16),
                     param::option("axis", "The axis.", "-1")},
                    differences});
  define(registry, {"index",
                    group::shapes,
                    "Each element's coordinate along an axis, as i64.",
                    {array, param::option("axis", "The axis.", "0")},
                    [](const Call& call) {
                      const Shape shape = call["x"].shape();
                      return iota(call.pool(), shape,
                                  checked_axis(call.integer("axis"), shape.size()));
                    }});
  define(registry, {"size",
                    group::shapes,
                    "An extent, as an untyped number. It may be used in `reshape` and in slices.",
                    {array, param::option("axis", "The axis; None counts all elements.", "None")},
                    [](const Call& call) {
                      const Along along = along_axis(call, call["x"]);
                      return number(call.pool(), along.array.shape()[along.axis]);
                    }});
}

}  // namespace perch::ops
