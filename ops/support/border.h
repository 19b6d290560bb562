#pragma once
#include "core/graph/op.h"
#include "core/ir/window.h"

// Reading an array at positions that may lie past its ends.
namespace perch::ops {

// One of SciPy's modes.
struct BorderMode {
  Border border = Border::reflect;
  Expr cval{};  // only for "constant": what lies outside
};

[[nodiscard]] OpParameter mode_parameter(const char* default_value = "\"reflect\"");
[[nodiscard]] OpParameter cval_parameter();

// The call's `mode` and `cval`.
[[nodiscard]] BorderMode border_mode(const Call& call);
// The same for each of `count` axes, where `mode` may also be a list.
[[nodiscard]] std::vector<BorderMode> border_modes(const Call& call, std::size_t count);

// The signed `index`, however far outside, brought into [0, extent). It is a window if it stays
// near a position.
[[nodiscard]] Expr border_index(const Expr& index, const Size& extent, Border border);

// The mode's `cval` in `type`, or the nearest value that has.
[[nodiscard]] Expr cval_as(const BorderMode& mode, Type type);

// `gather(x, indices)` for signed indices of any value, as `type` or else as that of `x`. The
// caller makes sure that `x` is empty only if the result is.
[[nodiscard]] Expr read_at(const Expr& x, const std::vector<Expr>& indices, const BorderMode& mode,
                           std::optional<Type> type = {});
// The same for `remap`, which does not store a computed `x` first.
[[nodiscard]] Expr view_at(const Expr& x, const std::vector<Expr>& indices, const Shape& shape,
                           const BorderMode& mode, std::optional<Type> type = {});

}  // namespace perch::ops
