#include "ops/support/declare.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

Elementwise::Binary on_truth(Prim prim) {
  return [prim](const Expr& x, const Expr& y) { return apply(prim, {as_bool(x), as_bool(y)}); };
}

Expr finite_instead(const Call& call) {
  const Expr x = call["x"];
  if (!is_float(x.type())) return x;
  const Word below_infinity = convert(to_word(infinity), Type::f64, x.type()) - 1;
  const auto largest = from_word<double>(convert(below_infinity, x.type(), Type::f64));
  const auto replacement = [&](const char* name, double otherwise) {
    return cast(call.has(name) ? call[name] : number(call.pool(), otherwise), x.type());
  };
  Expr result = where(is_nan(x), replacement("nan", 0), x);
  result = where(equal(x, infinity), replacement("posinf", largest), result);
  return where(equal(x, -infinity), replacement("neginf", -largest), result);
}

}  // namespace

void add_logic(Registry& registry) {
  Elementwise declare(registry, group::logic);
  declare.binary("equal", "`x == y`.", Prim::eq);
  declare.binary("not_equal", "`x != y`.", Prim::ne);
  declare.binary("less", "`x < y`.", Prim::lt);
  declare.binary("less_equal", "`x <= y`.", Prim::le);
  declare.binary("greater", "`x > y`.", [](const Expr& x, const Expr& y) { return x > y; });
  declare.binary("greater_equal", "`x >= y`.", [](const Expr& x, const Expr& y) { return x >= y; });

  declare.binary("bitwise_and", "`x & y`.", Prim::bit_and);
  declare.binary("bitwise_or", "`x | y`.", Prim::bit_or);
  declare.binary("bitwise_xor", "`x ^ y`.", Prim::bit_xor);
  declare.unary("invert", "`~x`.", Prim::bit_not);
  alias(registry, "bitwise_not", "invert");
  declare.binary("left_shift", "`x << y`. A negative or too large count gives 0.", Prim::shl);
  declare.binary("right_shift", "`x >> y`, keeping the sign.", Prim::shr);

  declare.binary("logical_and", "`x and y`. Anything but 0 is true.", on_truth(Prim::bit_and));
  declare.binary("logical_or", "`x or y`.", on_truth(Prim::bit_or));
  declare.binary("logical_xor", "Whether exactly one is true.", on_truth(Prim::bit_xor));
  declare.unary("logical_not", "`not x`.", [](const Expr& x) { return ~as_bool(x); });

  declare.unary("isnan", "Whether `x` is NaN.", is_nan);
  declare.unary("isfinite", "Whether `x` is neither NaN nor infinite.", is_finite);
  declare.unary("isinf", "Whether `x` is infinite.",
                [](const Expr& x) { return ~(is_finite(x) | is_nan(x)); });
  declare.unary("signbit", "Whether `x` is negative or -0.", [](const Expr& x) {
    return apply(Prim::copysign, {1.0, x}) < 0;
  });

  registry.add({"where",
                group::logic,
                "`x if condition else y`, for each element.",
                {param::input("condition", "Anything but 0 is true."),
                 param::input("x", "Taken where it is true."),
                 param::input("y", "Taken where it is false.")},
                [](const Call& call) {
                  return apply(Prim::select, {as_bool(call["condition"]), call["x"], call["y"]});
                }});
  define(registry,
         {"nan_to_num",
          group::logic,
          "`x` with NaN and infinities replaced.",
          {param::input("x", "The values."), param::uniform("nan", "Replaces NaN.", "0.0"),
           param::uniform("posinf", "Replaces inf; None is the largest float.", "None"),
           param::uniform("neginf", "Replaces -inf; None is the lowest float.", "None")},
          finite_instead});
}

}  // namespace perch::ops
