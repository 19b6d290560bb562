#include <cstdlib>

#include "ops/arrays/new_arrays.h"
#include "ops/support/declare.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

constexpr std::int64_t most_decimals_in_f32 = 38;  // 10^39 is infinite there
constexpr std::int64_t most_digits_in_u64 = 19;

// By repeated products, as NumPy makes it.
template <class Number>
Number power_of_ten(std::int64_t digits) {
  Number power = 1;
  for (; digits > 0; --digits) power *= 10;
  return power;
}

Expr round_float(const Expr& x, std::int64_t decimals) {
  if (decimals == 0) return apply(Prim::rint, {x});
  if (x.type() != Type::f64 && std::abs(decimals) > most_decimals_in_f32) {
    return cast(round_float(cast(x, Type::f64), decimals), Type::f32);
  }
  const auto scale = power_of_ten<double>(std::abs(decimals));
  const Expr scaled = decimals > 0 ? x * scale : x / scale;
  const Expr whole = apply(Prim::rint, {scaled});
  // From there on, neighbouring floats lie further apart than the last decimal.
  const Expr has_more_digits =
      apply(Prim::abs, {scaled}) < (x.type() == Type::f64 ? 0x1p53 : 0x1p24);
  return where(has_more_digits, decimals > 0 ? whole / scale : whole * scale, x);
}

// To a multiple of 10^digits. A result that does not fit saturates, as a cast from a float does.
Expr round_64_bits(const Expr& x, std::int64_t digits) {
  if (digits > most_digits_in_u64) return broadcast_to(typed(x, 0, x.type()), x.shape());
  const auto as_u64 = [&](std::uint64_t value) {
    return typed(x, static_cast<std::int64_t>(value), Type::u64);
  };
  const bool is_signed = is_signed_integer(x.type());
  const auto step = power_of_ten<std::uint64_t>(digits);
  const std::uint64_t highest = std::numeric_limits<std::uint64_t>::max() >> (is_signed ? 1U : 0U);
  const Expr magnitude = cast(apply(Prim::abs, {x}), Type::u64);
  const Expr below = apply(Prim::floor_div, {magnitude, as_u64(step)});
  const Expr rest = magnitude - below * as_u64(step);
  const Expr rounds_up = rest + (below & 1) > as_u64(step / 2);  // a half does so from an odd step
  const Expr steps = below + rounds_up;
  const Expr fits = steps <= as_u64(highest / step);
  const Expr rounded = cast(where(fits, steps * as_u64(step), as_u64(highest)), x.type());
  if (!is_signed) return rounded;
  const Expr negated = where(fits, -rounded, lowest_of(Type::i64));
  return where(x < 0, negated, rounded);
}

Expr round_to_decimals(const Call& call) {
  const Expr x = call["x"];
  const std::int64_t decimals = call.integer("decimals");
  if (is_float(x.type())) return round_float(x, decimals);
  if (decimals >= 0) return x;
  if (size_of(x.type()) == 8) return round_64_bits(x, -decimals);
  return cast(round_float(cast(x, Type::f64), decimals), x.type());
}

const char* cast_rule(Type type) {
  if (type == Type::boolean) return "Anything but 0 is true.";
  if (type == Type::f16) return "For storage: arithmetic on it is done in f32.";
  if (type == Type::bf16) return "For storage too: the range of f32, with 8 significant bits.";
  if (is_float(type)) return "Rounds to nearest.";
  return "Integers wrap; floats truncate and saturate, and NaN gives 0.";
}

}  // namespace

void add_casts(Registry& registry) {
  Elementwise declare(registry, group::casts);
  for (const TypeInfo& row : type_table) {
    const Type type = row.type;
    declare.unary(std::string(name_of(type)), fmt::format("`x` as {}. {}", type, cast_rule(type)),
                  [type](const Expr& x) { return cast(x, type); });
  }
  registry.add({"bitcast",
                group::casts,
                "The bits of `x`, read as another type of the same size: NumPy's `x.view(type)`.",
                {param::input("x", "The values."), type_parameter("Such as `'u32'`.", "")},
                [](const Call& call) {
                  const std::optional<Type> type = given_type(call);
                  if (!type) call.refuse("type", "must be a name such as 'u32', not None");
                  return bitcast(call["x"], *type);
                }});
  declare.unary("floor", "Rounds down.", Prim::floor);
  declare.unary("ceil", "Rounds up.", Prim::ceil);
  declare.unary("trunc", "Rounds towards 0.", Prim::trunc);
  declare.unary("rint", "The nearest whole number, as a float; halves go to even.", Prim::rint);
  registry.add(
      {"round",
       group::casts,
       "Rounds to a number of decimals; halves go to even. Integers round exactly, and stop at the "
       "ends of their type.",
       {param::input("x", "The values."),
        param::option("decimals", "Negative rounds to tens, hundreds and so on.", "0", -308, 308)},
       round_to_decimals});
  alias(registry, "around", "round");
  alias(registry, "fix", "trunc");
}

}  // namespace perch::ops
