#pragma once
#include <optional>

#include "core/graph/op.h"

// Reading axes from a call, and views along them.
namespace perch::ops {

using Axes = std::vector<std::size_t>;

// A negative `axis` counts from the end. Throws if there is no such axis.
[[nodiscard]] std::size_t checked_axis(std::int64_t axis, std::size_t rank);
// The distinct axes that the parameter lists; all of them for None.
[[nodiscard]] Axes listed_axes(const Call& call, std::string_view name, std::size_t rank);
[[nodiscard]] Axes other_axes(const Axes& axes, std::size_t rank);

struct Along {
  Expr array;
  std::size_t axis;
};
// `x` and the call's `axis`. For None, that is the one axis of `x` flattened.
[[nodiscard]] Along along_axis(const Call& call, const Expr& x);

// An integer that is known when planning, or that follows from shapes alone.
[[nodiscard]] std::optional<Size> as_size(const Call& call, const Expr& value);
// Whether only the run will tell `size`, as with the length that `compress` gives.
[[nodiscard]] bool is_late(const Size& size);
// Whether `size` is 0, guarded. False for a late one.
[[nodiscard]] bool is_empty(const Size& size);
// Whether `size` is at least `least`, guarded where `may_specialize` allows, and else a guess. It
// is for choosing among methods that give one result at every size.
[[nodiscard]] bool may_reach(const Size& size, std::int64_t least);

// Throws past the largest rank.
[[nodiscard]] std::vector<Expr> coordinates(ExprPool& pool, const Shape& shape);
// `x` in `shape`, with its axis k along `axes[k]` and repeated along the others.
[[nodiscard]] Expr spread(const Expr& x, const Axes& axes, const Shape& shape);
// Axis k of the result is axis `order[k]` of `x`.
[[nodiscard]] Expr permute(const Expr& x, const Axes& order);
[[nodiscard]] Expr move_axis(const Expr& x, std::size_t from, std::size_t to);
[[nodiscard]] Expr flatten(const Expr& x);
// `count` elements along `axis`, from `start`.
[[nodiscard]] Expr narrow(const Expr& x, std::size_t axis, const Size& start, const Size& count);
// The elements at one position of `axis`, which leaves the shape.
[[nodiscard]] Expr pick(const Expr& x, std::size_t axis, const Size& position);
// In their common type. Throws unless their other axes agree.
[[nodiscard]] Expr concatenate(const std::vector<Expr>& parts, std::size_t axis);
// `x` with axes of extent 1 put in, so that they are `axes` of the result.
[[nodiscard]] Expr with_unit_axes(const Expr& x, const Axes& axes);

}  // namespace perch::ops
