#pragma once
#include <array>

#include "core/graph/op.h"

// Arrays whose last axis holds red, green and blue, and perhaps alpha.
namespace perch::ops {

using Rgb = std::array<Expr, 3>;

// Gives each pixel of `x`, read as `type`, the colour that `change` returns. Alpha is kept.
[[nodiscard]] Expr map_colours(const Expr& x, Type type,
                               const std::function<Rgb(const Rgb&)>& change);

// One number for all channels, or a vector with one for each. `name` is for the error.
[[nodiscard]] Rgb for_each_channel(const Expr& value, std::string_view name);

struct Domain {
  Rgb lo;
  Rgb hi;
};
// The domain that a table's file brings as `companion`, or else the call's `lo` and `hi`.
[[nodiscard]] Domain domain_of(const Call& call, const std::string& companion);

// Looks each channel up in its own column of the (n, 3) `curves`.
[[nodiscard]] Rgb through_curves(const Rgb& colour, const Expr& curves, const Domain& domain);

}  // namespace perch::ops
