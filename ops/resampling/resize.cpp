#include <algorithm>

#include "ops/resampling/output_size.h"
#include "ops/resampling/resize_axis.h"
#include "ops/support/declare.h"

namespace perch::ops {
namespace {

Expr any_grows(ExprPool& pool, const Shape& from, const Shape& to, const Axes& axes) {
  Expr grows = truth(pool, false);
  for (const std::size_t axis : axes) {
    const bool may_guard = may_specialize(from[axis]) && may_specialize(to[axis]);
    grows = grows | (may_guard ? truth(pool, less(from[axis], to[axis]))
                               : number(pool, from[axis]) < to[axis]);
  }
  return grows;
}

// Axes that shrink go first, so that nothing on the way is larger than both ends. The outer axes,
// whose passes read whole rows in order, get the larger arrays.
Axes order_of_passes(const Shape& from, const Shape& to, Axes axes) {
  std::ranges::sort(axes);
  Axes order{axes.back()};
  axes.pop_back();
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const bool shrinks = may_reach(from[*axis] - to[*axis], 0);
    order.insert(shrinks ? order.begin() : order.end(), *axis);
  }
  return order;
}

Expr resized(const Call& call) {
  ResizeMethod method{call.choice("method", {"nearest", "linear", "cubic", "area", "lanczos"}),
                      call.flag("antialias")};
  Expr x = call["x"];
  Axes axes = listed_axes(call, "axes", x.rank());
  if (axes.empty()) call.refuse("axes", "must list an axis");
  const Shape shape = resampled_shape(x, axes, output_size(call, axes.size()));
  if (method.name == "area" && !method.antialias) {
    method.grows = any_grows(call.pool(), x.shape(), shape, axes);
  }
  // So few taps need no array between the passes, and then any order is as cheap.
  if (method.name == "nearest" || (method.name == "linear" && !method.antialias)) {
    std::ranges::sort(axes, std::greater());
  } else {
    axes = order_of_passes(x.shape(), shape, axes);
  }

  const Type type = common_float({x});
  const bool is_finite = !is_float(x.type());
  if (x.untyped()) x = cast(x, type);
  const ExprId given = x.id();
  for (const std::size_t axis : axes) {
    x = resize_axis(x, method, {axis, shape[axis], type, is_finite, x.id() != given});
  }
  return cast(x, type);
}

}  // namespace

void add_resize(Registry& registry) {
  define(
      registry,
      {"resize",
       group::windows,
       "The image at another size, as OpenCV's `resize` gives it. The result has the promoted "
       "float type, and is neither rounded nor clipped.",
       {param::input("x", "The image, or an array of any rank."),
        param::option("size", "`[height, width]`: an extent for each axis. It may be a uniform."),
        param::option("method",
                      "`\"nearest\"`, `\"linear\"`, `\"cubic\"`, `\"area\"` or `\"lanczos\"`.",
                      "\"linear\""),
        param::option("axes", "The axes to resize; `[1, 2]` for a batch.", "[0, 1]"),
        param::option("antialias",
                      "Gives Pillow's `resize`, whose filters widen as the image shrinks. Its "
                      "`\"area\"` is Pillow's box.",
                      "False")},
       resized});
}

}  // namespace perch::ops
