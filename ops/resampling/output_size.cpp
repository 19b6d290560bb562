#include "ops/resampling/output_size.h"

#include "core/graph/op_argument.h"
#include "ops/support/declare.h"
#include "ops/support/sizes.h"
#include "ops/windows/arguments.h"

namespace perch::ops {
namespace {

Size extent_from(const Call& call, const Argument& given) {
  if (!is_number(given) || !is_integer(given.expr.type())) {
    call.refuse("size", fmt::format("must list integers, not {}", describe(given)),
                "// divides integers, and i64(...) rounds a float down.");
  }
  const std::optional<Size> extent = current_size(call, given.expr);
  if (!extent || is_late(*extent)) {
    call.refuse("size", "must be known before the run",
                "make it of numbers, uniforms and size(x, axis).");
  }
  if (less(*extent, 1)) {
    call.refuse("size", fmt::format("must be at least 1, not {}", extent->sample()));
  }
  return *extent;
}

}  // namespace

Shape output_size(const Call& call, std::size_t count) {
  const std::vector<Argument> extents = items_of(call.argument("size"));
  Shape size;
  size.reserve(extents.size());
  for (const Argument& given : extents) size.push_back(extent_from(call, given));
  if (size.size() != count) {
    call.refuse("size",
                fmt::format("must have one extent for each axis, which is {}, but it has {}", count,
                            size.size()),
                "an image's size is [height, width].");
  }
  return size;
}

Shape resampled_shape(const Expr& x, const Axes& axes, const Shape& size) {
  Shape shape = x.shape();
  for (std::size_t at = 0; at < axes.size(); ++at) {
    if (is_late(shape[axes[at]])) fail("the length of \"x\" must be known before the run");
    if (is_empty(shape[axes[at]])) {
      fail_shape(fmt::format("an array of shape {} has nothing to resample along axis {}",
                             sample_of(x.shape()), axes[at]));
    }
    shape[axes[at]] = size[at];
  }
  require_countable(shape);
  return shape;
}

}  // namespace perch::ops
