#include <algorithm>

#include "ops/arrays/new_arrays.h"
#include "ops/support/axes.h"
#include "ops/support/declare.h"

namespace perch::ops {
namespace {

Expr squeezed(const Call& call) {
  Expr x = call["x"];
  Axes axes = listed_axes(call, "axis", x.rank());
  std::sort(axes.rbegin(), axes.rend());
  for (const std::size_t axis : axes) {
    const Size& extent = x.shape()[axis];
    if (!is_late(extent) && less(extent, 2) && less(0, extent)) {
      x = pick(x, axis, 0);
    } else if (call.has("axis")) {
      fail_shape(fmt::format("axis {} of the shape {} cannot be squeezed, as its extent is not 1",
                             axis, sample_of(call["x"].shape())));
    }
  }
  return x;
}

Expr with_new_axes(const Call& call) {
  const Expr x = call["x"];
  return with_unit_axes(x, listed_axes(call, "axis", x.rank() + call.integers("axis").size()));
}

Expr with_moved_axes(const Call& call) {
  const Expr x = call["x"];
  if (call.integers("source").size() != call.integers("destination").size()) {
    call.refuse("destination", "must list as many axes as \"source\"");
  }
  const Axes sources = listed_axes(call, "source", x.rank());
  const Axes destinations = listed_axes(call, "destination", x.rank());
  Axes order(x.rank());
  const auto place = [&](const Axes& from, const Axes& to) {
    for (std::size_t at = 0; at < from.size(); ++at) order[to[at]] = from[at];
  };
  place(sources, destinations);
  place(other_axes(sources, x.rank()), other_axes(destinations, x.rank()));
  return permute(x, order);
}

Expr stretched(const Call& call) {
  const Expr x = call["x"];
  Shape shape = as_data_if_long(call, counts_of(call, "shape"));
  for (std::size_t back = 1; back <= std::min(x.rank(), shape.size()); ++back) {
    const Size& own = x.shape()[x.rank() - back];
    Size& extent = shape[shape.size() - back];
    if (same(own, extent)) extent = own;
  }
  return broadcast_to(x, shape);
}

enum class Copies : std::uint8_t { of_the_whole, of_each_element };

// As a reshape, which chunks can follow.
Expr copied_along(const Call& call, const Expr& x, std::size_t axis, const Size& count,
                  Copies copies) {
  if (count.is(1)) return x;
  const std::size_t added = copies == Copies::of_the_whole ? axis : axis + 1;
  const Size times = as_data_if_long(call, {count})[0];
  Shape apart = x.shape();
  apart.insert(apart.begin() + static_cast<std::ptrdiff_t>(added), times);
  require_countable(apart);
  Shape joined = x.shape();
  joined[axis] = joined[axis] * times;
  return reshape(spread(x, other_axes({added}, apart.size()), apart), joined);
}

Expr repeated(const Call& call) {
  const auto [x, axis] = along_axis(call, call["x"]);
  const Shape counts = counts_of(call, "repeats");
  if (counts.size() == 1) return copied_along(call, x, axis, counts[0], Copies::of_each_element);
  if (!same(x.shape()[axis], std::ssize(counts))) {
    fail_shape(fmt::format("{} repeats do not fit an axis of {} elements", counts.size(),
                           x.shape()[axis].sample()));
  }
  Shape ends;
  Shape shape = x.shape();
  shape[axis] = 0;
  for (const Size& count : counts) {
    require_countable({count});
    shape[axis] = ends.emplace_back(shape[axis] + count);
    require_countable(shape);
  }
  const Expr position = iota(x.pool(), {shape[axis]}, 0);
  Expr source = broadcast_to(number(x.pool(), 0), position.shape());
  for (const Size& end : ends) source = source + (position >= end);
  std::vector<Expr> indices = coordinates(x.pool(), shape);
  indices[axis] = spread(source, {axis}, shape);
  return gather(x, indices);
}

Expr tiled(const Call& call) {
  Expr x = call["x"];
  const Shape counts = counts_of(call, "reps");
  if (counts.size() > x.rank()) x = with_unit_axes(x, other_axes({}, counts.size() - x.rank()));
  for (std::size_t at = 0; at < counts.size(); ++at) {
    x = copied_along(call, x, x.rank() - counts.size() + at, counts[at], Copies::of_the_whole);
  }
  return x;
}

}  // namespace

void add_rearranging(Registry& registry) {
  const OpParameter array = param::input("x", "The array.");
  define(registry, {"squeeze",
                    group::shapes,
                    "Leaves out axes of extent 1.",
                    {array, param::option("axis", "An axis or a list; None is all such.", "None")},
                    squeezed});
  define(registry, {"expand_dims",
                    group::shapes,
                    "Puts in axes of extent 1.",
                    {array, param::option("axis", "An axis of the result, or a list.")},
                    with_new_axes});
  define(registry, {"moveaxis",
                    group::shapes,
                    "Moves axes. The others keep their order.",
                    {array, param::option("source", "An axis or a list."),
                     param::option("destination", "Where each goes.")},
                    with_moved_axes});
  define(registry, {"broadcast_to",
                    group::generated,
                    "`x`, repeated as broadcasting would to reach a shape.",
                    {array, param::option("shape", "The extents.")},
                    stretched});
  define(registry, {"repeat",
                    group::generated,
                    "Each element several times in a row.",
                    {array, param::option("repeats", "A count, or a list with one for each."),
                     param::option("axis", "The axis; None flattens `x` first.", "None")},
                    repeated});
  define(registry, {"tile",
                    group::generated,
                    "The whole array several times.",
                    {array, param::option("reps", "A count, or one for each of the last axes.")},
                    tiled});
}

}  // namespace perch::ops
