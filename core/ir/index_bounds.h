#pragma once
#include <optional>

#include "core/ir/window.h"

namespace perch {

// `index` as a window into an axis of `extent` positions, with no border yet, if its distance from
// a multiple of one position has bounds. It goes by the range of each value in the arithmetic.
[[nodiscard]] std::optional<Window> bound_index(const Expr& index, const Size& extent);

}  // namespace perch
