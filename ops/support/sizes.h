#pragma once
#include <optional>

#include "core/graph/op.h"

namespace perch::ops {

// As `as_size`, but the integer may also follow from uniforms that change. A new value needs a new
// plan, whose kernels take it as they take an input's extent, so nothing is compiled again.
[[nodiscard]] std::optional<Size> current_size(const Call& call, const Expr& value);

// Whether `size` follows from such a uniform.
[[nodiscard]] bool is_settable(const Size& size);

}  // namespace perch::ops
