#include "ops/support/declare.h"

namespace perch::ops {
namespace {

Expr round_to_decimals(const Call& call) {
  const Expr x = call["x"];
  const std::int64_t decimals = call.integer("decimals");
  const bool is_whole = !is_float(x.type());
  if (is_whole && decimals >= 0) return x;
  if (decimals == 0) return apply(Prim::rint, {x});
  double scale = 1;
  for (std::int64_t digit = 0; digit < decimals || digit < -decimals; ++digit) scale *= 10;
  if (decimals > 0) return apply(Prim::rint, {x * scale}) / scale;
  const Expr rounded = apply(Prim::rint, {(is_whole ? cast(x, Type::f64) : x) / scale}) * scale;
  return is_whole ? cast(rounded, x.type()) : rounded;
}

const char* cast_rule(Type type) {
  if (type == Type::boolean) return "Anything but 0 is true.";
  if (type == Type::f16) return "For storage: arithmetic on it is done in f32.";
  if (is_float(type)) return "Rounds to nearest.";
  return "Integers wrap; floats truncate and saturate, and NaN gives 0.";
}

}  // namespace

void add_casts(Registry& registry) {
  Elementwise declare(registry, group::casts);
  for (int code = 0; code <= static_cast<int>(Type::f64); ++code) {
    const auto type = static_cast<Type>(code);
    declare.unary(cat(type), cat("`x` as ", type, ". ", cast_rule(type)),
                  [type](const Expr& x) { return cast(x, type); });
  }
  declare.unary("floor", "Rounds down.", Prim::floor);
  declare.unary("ceil", "Rounds up.", Prim::ceil);
  declare.unary("trunc", "Rounds towards 0.", Prim::trunc);
  declare.unary("rint", "The nearest whole number, as a float; halves go to even.", Prim::rint);
  registry.add(
      {"round",
       group::casts,
       "Rounds to a number of decimals; halves go to even.",
       {param::input("x", "The values."),
        param::option("decimals", "Negative rounds to tens, hundreds and so on.", "0", -308, 308)},
       round_to_decimals});
  alias(registry, "around", "round");
  alias(registry, "fix", "trunc");
}

}  // namespace perch::ops
