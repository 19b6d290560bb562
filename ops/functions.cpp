#include <numbers>

#include "ops/support/declare.h"

namespace perch::ops {

// Each bound is 2 ULP, or the one in the CUDA Programming Guide where that is larger.
void add_functions(Registry& registry) {
  Elementwise declare(registry, group::functions);
  declare.unary("sqrt", "The square root, correctly rounded.", Prim::sqrt);
  declare.unary("cbrt", "The cube root.", Prim::cbrt, ulp(2, 2));
  declare.binary("hypot", "`sqrt(x*x + y*y)`, without overflow.", Prim::hypot, ulp(3, 2));

  declare.unary("exp", "e to the power `x`.", Prim::exp, ulp(2, 2));
  declare.unary("exp2", "2 to the power `x`.", Prim::exp2, ulp(2, 2));
  declare.unary("expm1", "`exp(x) - 1`, accurate near 0.", Prim::expm1, ulp(2, 2));
  declare.unary("log", "The natural logarithm.", Prim::log, ulp(2, 2));
  declare.unary("log2", "The logarithm to base 2.", Prim::log2, ulp(2, 2));
  declare.unary("log10", "The logarithm to base 10.", Prim::log10, ulp(2, 2));
  declare.unary("log1p", "`log(1 + x)`, accurate near 0.", Prim::log1p, ulp(2, 2));

  declare.unary("sin", "The sine of radians.", Prim::sin, ulp(2, 2));
  declare.unary("cos", "The cosine of radians.", Prim::cos, ulp(2, 2));
  declare.unary("tan", "The tangent of radians.", Prim::tan, ulp(4, 2));
  declare.unary("arcsin", "The inverse sine.", Prim::asin, ulp(2, 2));
  declare.unary("arccos", "The inverse cosine.", Prim::acos, ulp(2, 2));
  declare.unary("arctan", "The inverse tangent.", Prim::atan, ulp(2, 2));
  declare.binary("arctan2", "The angle whose tangent is `x / y`, from -pi to pi.", Prim::atan2,
                 ulp(3, 2));
  declare.unary("degrees", "Radians as degrees.",
                [](const Expr& x) { return to_float(x) * (180 / std::numbers::pi); });
  declare.unary("radians", "Degrees as radians.",
                [](const Expr& x) { return to_float(x) * (std::numbers::pi / 180); });

  declare.unary("sinh", "The hyperbolic sine.", Prim::sinh, ulp(3, 2));
  declare.unary("cosh", "The hyperbolic cosine.", Prim::cosh, ulp(2, 2));
  declare.unary("tanh", "The hyperbolic tangent.", Prim::tanh, ulp(2, 2));
  declare.unary("arcsinh", "The inverse hyperbolic sine.", Prim::asinh, ulp(3, 3));
  declare.unary("arccosh", "The inverse hyperbolic cosine.", Prim::acosh, ulp(4, 3));
  declare.unary("arctanh", "The inverse hyperbolic tangent.", Prim::atanh, ulp(3, 2));

  declare.unary("erf", "The error function.", Prim::erf, ulp(2, 2));
  declare.unary("erfc", "`1 - erf(x)`, accurate for large `x`.", Prim::erfc, ulp(4, 5));

  alias(registry, "deg2rad", "radians");
  alias(registry, "rad2deg", "degrees");
  for (const char* name : {"asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh"}) {
    alias(registry, name, fmt::format("arc{}", name + 1).c_str());
  }
}

}  // namespace perch::ops
