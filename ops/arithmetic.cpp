#include "ops/support/declare.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

Expr sign_of(const Expr& x) {
  if (x.type() == Type::boolean) fail("a bool has no sign", "cast it first: i8(x)");
  if (is_integer(x.type())) return is_signed_integer(x.type()) ? clamp(x, -1, 1) : minimum(x, 1);
  const Expr magnitude = apply(Prim::abs, {x});
  return where(magnitude > 0, apply(Prim::copysign, {1.0, x}), magnitude);
}

Expr clipped(const Call& call) {
  Expr x = call["x"];
  std::vector<Expr> operands{x};
  for (const char* name : {"lo", "hi"}) {
    if (call.has(name)) operands.push_back(call[name]);
  }
  const Type type = common_type(operands);
  if (operands.size() > 1 && !x.untyped()) x = cast(x, type);
  // A bound beyond the end of an integer type limits nothing, and need not fit.
  const auto may_not_fit = [&](const Expr& bound) {
    return is_integer(type) && !x.untyped() && bound.untyped() && bound.type() != type;
  };
  if (call.has("lo")) {
    const Expr lo = call["lo"];
    x = maximum(x, may_not_fit(lo) && lo.type() == Type::i64 ? maximum(lo, lowest_of(type)) : lo);
  }
  if (!call.has("hi")) return x;
  const Expr hi = call["hi"];
  return minimum(x, may_not_fit(hi) ? minimum(hi, highest_of(type)) : hi);
}

}  // namespace

void add_arithmetic(Registry& registry) {
  Elementwise declare(registry, group::arithmetic);
  declare.binary("add", "`x + y`. Integers wrap.", Prim::add);
  declare.binary("subtract", "`x - y`.", Prim::sub);
  declare.binary("multiply", "`x * y`.", Prim::mul);
  declare.binary("divide", "`x / y`, as a float.", Prim::div);
  declare.binary("floor_divide", "`x // y`, rounded down. An integer divided by 0 gives 0.",
                 Prim::floor_div);
  declare.binary("remainder", "`x % y`, with the sign of `y`. An integer modulo 0 gives 0.",
                 Prim::mod);
  declare.binary("fmod", "The remainder with the sign of `x`.", Prim::fmod);
  declare.binary("power",
                 "`x ** y`. For integers, a literal `y` cannot be negative, and any other "
                 "negative `y` gives `1 / x ** -y`, truncated.",
                 Prim::pow, ulp(4, 2));
  declare.unary("negative", "`-x`.", Prim::neg);
  declare.unary("positive", "`+x`.", [](const Expr& x) { return x; });
  declare.unary("abs", "The magnitude.", Prim::abs);
  declare.unary("fabs", "The magnitude, as a float.",
                [](const Expr& x) { return apply(Prim::abs, {to_float(x)}); });
  declare.unary("reciprocal", "`1 / x`. Unlike NumPy's, it is a float for integers too.",
                [](const Expr& x) {
                  return apply(Prim::div, {1, x});
                });
  declare.unary("sign", "-1, 0 or 1; NaN for NaN.", sign_of);
  declare.unary("square", "`x * x`.", [](const Expr& x) { return x * x; });
  declare.binary("copysign", "The magnitude of `x` with the sign of `y`.", Prim::copysign);
  declare.binary("minimum", "The smaller one; NaN if either is.", Prim::min);
  declare.binary("maximum", "The larger one; NaN if either is.", Prim::max);
  declare.binary("fmin", "The smaller one, ignoring a NaN.", Prim::fmin);
  declare.binary("fmax", "The larger one, ignoring a NaN.", Prim::fmax);
  alias(registry, "absolute", "abs");
  alias(registry, "true_divide", "divide");
  alias(registry, "mod", "remainder");
  alias(registry, "pow", "power");

  registry.add({"fma",
                group::arithmetic,
                "`x * y + z` as a float, rounded once.",
                {param::input("x", "A factor."), param::input("y", "The other factor."),
                 param::input("z", "The term added.")},
                [](const Call& call) {
                  return apply(Prim::fma, {call["x"], call["y"], call["z"]});
                }});
  const auto limit = [](const char* name, const char* doc) {
    OpParameter parameter = param::uniform(name, doc, "None");
    parameter.keeps_integers = true;
    return parameter;
  };
  registry.add({"clip",
                group::arithmetic,
                "`x` limited to the range from `lo` to `hi`. NaN stays NaN. A limit may lie beyond "
                "the range of an integer `x`, as in `clip(x, -5, 1000)` on u8.",
                {param::input("x", "The values."), limit("lo", "The lower limit."),
                 limit("hi", "The upper limit.")},
                clipped});
  registry.add({"affine",
                group::arithmetic,
                "`x * scale + offset`. An untyped integer scale or offset counts as a float.",
                {param::input("x", "The values."), param::uniform("scale", "The factor.", "1.0"),
                 param::uniform("offset", "Added after scaling.", "0.0")},
                [](const Call& call) {
                  const Expr scaled = call["x"] * call["scale"];
                  return scaled + call["offset"];
                }});
}

}  // namespace perch::ops
