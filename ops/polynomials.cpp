#include "core/ir/loop.h"
#include "ops/support/axes.h"
#include "ops/support/curve.h"
#include "ops/support/declare.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

Expr horner(const Expr& x, const Curve& coefficients) {
  const std::int64_t degree = coefficients.size() - 1;
  const Expr leading = coefficients[degree];
  if (degree == 0) return where(is_nan(x), x, leading);
  const Expr initial = broadcast_to(leading, broadcast_shapes(x.shape(), leading.shape()));
  return fold(degree, initial, [&](const Expr& sum, const Expr& k) {
    const Expr coefficient = coefficients[(degree - 1) - k];
    return sum * x + coefficient;
  });
}

Expr polynomial(const Call& call) {
  const Expr table = call["coefficients"];
  const Type type = common_float({call["x"], table});
  const Expr x = cast(call["x"], type);
  return horner(x, Curve(call, "coefficients", type, row_of(call, {table})));
}

Expr piecewise_polynomial(const Call& call) {
  const Expr table = call["coefficients"];
  const Type type = common_float({call["x"], table});
  const Expr x = cast(call["x"], type);
  const Curve breaks(call, "breaks", type);
  if (table.rank() != 2 || !same(table.shape()[0], breaks.size() - 1)) {
    fail_shape(fmt::format(
        "{} breaks bound {} pieces, which need a row of coefficients each, but their shape is {}",
        breaks.size(), breaks.size() - 1, sample_of(table.shape())));
  }
  require(is_rising(breaks.table()), "\"breaks\" must be in rising order, with no NaN");
  const Expr passed = count_leading(breaks, [&](const Expr& start) { return start <= x; });
  const Expr piece = clamp(passed - 1, 0, breaks.size() - 2);
  const Curve coefficients(call, "coefficients", type, piece);
  return horner(call.flag("local") ? x - breaks[piece] : x, coefficients);
}

}  // namespace

void add_polynomials(Registry& registry) {
  define(registry,
         {"poly",
          group::lookups,
          "A polynomial, by Horner's rule. It computes in the promoted float type of `x` and "
          "the coefficients.",
          {param::input("x", "The positions."),
           param::table("coefficients", "The constant term first."), row_parameter()},
          polynomial});
  define(
      registry,
      {"piecewise_poly",
       group::lookups,
       "One polynomial for each range of `x`. A piece holds its lower break, and the outer pieces "
       "go on past the ends.",
       {param::input("x", "The positions."),
        param::table("breaks", "The n + 1 bounds of n pieces, in rising order."),
        param::table("coefficients", "One row for each piece, the constant term first."),
        param::option("local", "Whether a piece measures `x` from its lower break, as splines do.",
                      "False")},
       piecewise_polynomial});
}

}  // namespace perch::ops
