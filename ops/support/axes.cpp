#include "ops/support/axes.h"

#include <algorithm>

#include "ops/support/declare.h"

namespace perch::ops {
namespace {

bool lists(const Axes& axes, std::size_t axis) {
  return std::find(axes.begin(), axes.end(), axis) != axes.end();
}

Shape joined_shape(const std::vector<Expr>& parts, std::size_t axis) {
  Shape shape = parts[0].shape();
  Size total = 0;
  std::size_t joined = 0;
  for (const Expr& part : parts) {
    if (part.rank() == shape.size()) shape[axis] = part.shape()[axis];
    if (!same(shape, part.shape())) {
      fail_shape(fmt::format("cannot join shapes {} and {} along axis {}",
                             sample_of(parts[0].shape()), sample_of(part.shape()), axis));
    }
    total = total + shape[axis];
    // Seven more parts cannot take a countable sum past the largest i64.
    if (++joined % 7 == 0) require_countable({total});
  }
  shape[axis] = total;
  require_countable(shape);
  return shape;
}

}  // namespace

std::size_t checked_axis(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) {
    fail_shape(fmt::format("axis {} is out of range for an array of {}{}", axis, rank,
                           rank == 1 ? " axis" : " axes"),
               rank == 1
                   ? "an input of several axes declares a shape, such as shape = [\"h\", \"w\"]"
                   : "");
  }
  return axis < 0 ? axis + count : axis;
}

Axes listed_axes(const Call& call, std::string_view name, std::size_t rank) {
  if (!call.has(name)) return other_axes({}, rank);
  Axes axes;
  for (const std::int64_t given : call.integers(name)) {
    const std::size_t axis = checked_axis(given, rank);
    if (lists(axes, axis)) fail_shape(fmt::format("axis {} is listed twice", given));
    axes.push_back(axis);
  }
  return axes;
}

Axes other_axes(const Axes& axes, std::size_t rank) {
  Axes others;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (!lists(axes, axis)) others.push_back(axis);
  }
  return others;
}

Along along_axis(const Call& call, const Expr& x) {
  if (!call.has("axis")) return {flatten(x), 0};
  return {x, checked_axis(call.integer("axis"), x.rank())};
}

std::optional<Size> as_size(const Call& call, const Expr& value) {
  if (!is_integer(value.type()) || value.rank() != 0) return std::nullopt;
  if (value.node().variation == Variation::shape) {
    return Size(value.pool(), cast(value, Type::i64).id());
  }
  return call.known_integer(value);
}

bool is_late(const Size& size) {
  return !size.is_fixed() && (*size.pool())[size.id(*size.pool())].late;
}

bool is_empty(const Size& size) { return !is_late(size) && !less(0, size); }

bool may_reach(const Size& size, std::int64_t least) {
  return may_specialize(size) ? !less(size, least) : size.sample() >= least;
}

std::vector<Expr> coordinates(ExprPool& pool, const Shape& shape) {
  if (shape.size() > max_rank) {
    fail(fmt::format("this needs {} axes, and an array has at most {}", shape.size(), max_rank));
  }
  std::vector<Expr> positions;
  positions.reserve(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    positions.push_back(iota(pool, shape, axis));
  }
  return positions;
}

Expr spread(const Expr& x, const Axes& axes, const Shape& shape) {
  if (axes.size() == shape.size() && std::is_sorted(axes.begin(), axes.end())) return x;
  const std::vector<Expr> positions = coordinates(x.pool(), shape);
  if (axes.empty()) return broadcast_to(x, shape);
  std::vector<Expr> indices;
  indices.reserve(axes.size());
  for (const std::size_t axis : axes) indices.push_back(positions[axis]);
  return remap(x, indices, shape);
}

Expr permute(const Expr& x, const Axes& order) {
  Shape shape;
  Axes destinations(order.size());
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    shape.push_back(x.shape()[order[axis]]);
    destinations[order[axis]] = axis;
  }
  return spread(x, destinations, shape);
}

Expr move_axis(const Expr& x, std::size_t from, std::size_t to) {
  Axes order = other_axes({from}, x.rank());
  order.insert(order.begin() + static_cast<std::ptrdiff_t>(to), from);
  return permute(x, order);
}

Expr flatten(const Expr& x) { return x.rank() == 1 ? x : reshape(x, {element_count(x.shape())}); }

Expr narrow(const Expr& x, std::size_t axis, const Size& start, const Size& count) {
  Shape shape = x.shape();
  shape[axis] = count;
  std::vector<Expr> indices = coordinates(x.pool(), shape);
  if (!start.is(0)) indices[axis] = indices[axis] + start;
  return remap(x, indices, shape);
}

Expr pick(const Expr& x, std::size_t axis, const Size& position) {
  const auto offset = static_cast<std::ptrdiff_t>(axis);
  Shape shape = x.shape();
  shape.erase(shape.begin() + offset);
  std::vector<Expr> indices = coordinates(x.pool(), shape);
  indices.insert(indices.begin() + offset, number(x.pool(), position));
  return remap(x, indices, shape);
}

Expr concatenate(const std::vector<Expr>& parts, std::size_t axis) {
  ExprPool& pool = parts[0].pool();
  const Type type = common_type(parts);
  const Shape shape = joined_shape(parts, axis);
  std::vector<Expr> indices = coordinates(pool, shape);
  const Expr position = indices[axis];

  Expr result;
  Size start = 0;
  for (const Expr& part : parts) {
    const Size& extent = part.shape()[axis];
    if (is_empty(extent)) continue;
    // Every part is read for every element, so each must be read within its bounds.
    indices[axis] = maximum(minimum(position - start, extent - 1), 0);
    const Expr value =
        remap(part.untyped() ? coerce(part, type) : cast(part, type), indices, shape);
    result = result ? where(position < start, result, value) : value;
    start = start + extent;
  }
  return result ? result : broadcast_to(cast(number(pool, 0), type), shape);
}

Expr with_unit_axes(const Expr& x, const Axes& axes) {
  Shape shape(x.rank() + axes.size(), 1);
  const Axes kept = other_axes(axes, shape.size());
  for (std::size_t axis = 0; axis < kept.size(); ++axis) shape[kept[axis]] = x.shape()[axis];
  return spread(x, kept, shape);
}

}  // namespace perch::ops
