#include "core/elaborate/untyped_integers.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/text.h"

namespace perch {
namespace {

constexpr std::pair<std::string_view, Prim> wrapping_ops[] = {
    {"add", Prim::add},      {"subtract", Prim::sub},  {"negative", Prim::neg},
    {"multiply", Prim::mul}, {"square", Prim::mul},    {"power", Prim::pow},
    {"pow", Prim::pow},      {"left_shift", Prim::shl}};

// Positions, such as a table's `i`, are left out: the host would have to go through them all.
bool is_checked_number(const Argument& argument) {
  const Expr& value = argument.expr;
  return argument.kind == Argument::Kind::expr && value.untyped() && !is_float(value.type()) &&
         value.is_uniform() && !value.node().late &&
         (value.rank() == 0 || value.node().prim == Prim::parameter || argument.estimate);
}

// The primitive of a call whose result may wrap.
std::optional<Prim> wrapping_primitive(std::string_view name,
                                       const std::vector<Argument>& arguments) {
  const auto* op = std::ranges::find(wrapping_ops, name, &std::pair<std::string_view, Prim>::first);
  if (op == std::end(wrapping_ops) || !std::ranges::all_of(arguments, is_checked_number)) {
    return std::nullopt;
  }
  return op->second;
}

// Extents are far below 2^63, so `size(x) - 1` needs no check in each run.
bool is_small_sum(Prim prim, const std::vector<Argument>& arguments) {
  const auto is_small = [](const Argument& argument) {
    const ExprNode& node = argument.expr.node();
    return !argument.estimate && node.is_size_formula() && node.type == Type::i64 &&
           from_word<std::int64_t>(node.sample) / too_many_elements == 0;
  };
  return (prim == Prim::add || prim == Prim::sub || prim == Prim::neg) &&
         std::ranges::all_of(arguments, is_small);
}

Expr estimate_of(const Argument& number) {
  return number.estimate ? number.estimate : cast(number.expr, Type::f64);
}

Expr estimate_of_call(Prim prim, const std::vector<Argument>& arguments) {
  const Expr a = estimate_of(arguments.front());
  const Expr b = estimate_of(arguments.back());
  if (prim == Prim::neg) return -a;
  // The bound keeps the factor finite, for a shift of 0.
  return prim == Prim::shl ? a * apply(Prim::exp2, {minimum(b, 128)}) : apply(prim, {a, b});
}

// Wrapping moves a value by multiples of 2^64, which is far more than the estimate's rounding.
Expr is_near(const Expr& estimate, const Expr& integer) {
  return apply(Prim::abs, {estimate - cast(integer, Type::f64)}) < 0x1p63;
}

Expr untyped_cast(const Expr& x, Type type) { return {x.pool(), cast(x, type).id(), true}; }

// A literal that fits is an i64 where it can be, and needs no estimate.
Argument settled(Argument number) {
  if (number.kind != Argument::Kind::expr || !number.expr.untyped() ||
      !is_integer(number.expr.type()) || number.expr.node().prim != Prim::constant) {
    return number;
  }
  const Expr estimate = estimate_of(number);
  for (const Type type : {Type::i64, Type::u64}) {
    const Expr exact = untyped_cast(number.expr, type);
    const ExprNode& fits = is_near(estimate, exact).node();
    if (fits.prim == Prim::constant && fits.immediate != 0) return argument_of(exact);
  }
  return number;
}

// In `x & 1 << bit`, the mask is about to become a u64 like `x`, and has all 64 bits.
void widen_beside_u64(std::string_view name, std::vector<Argument>& arguments) {
  constexpr std::string_view ops[] = {"add", "subtract", "bitwise_and", "bitwise_or",
                                      "bitwise_xor"};
  const auto is_u64 = [](const Argument& argument) {
    return argument.expr && !argument.expr.untyped() && argument.expr.type() == Type::u64;
  };
  if (std::ranges::count(ops, name) == 0 || std::ranges::none_of(arguments, is_u64)) return;
  for (Argument& argument : arguments) {
    if (argument.estimate) argument.expr = untyped_cast(argument.expr, Type::u64);
  }
}

}  // namespace

Argument build_checking_integers(std::string_view name, std::vector<Argument> arguments,
                                 const BuildCall& build) {
  const std::optional<Prim> prim = wrapping_primitive(name, arguments);
  if (!prim || is_small_sum(*prim, arguments)) {
    widen_beside_u64(name, arguments);
    for (const Argument& argument : arguments) {
      require_fit(argument, name == "u64" ? Type::u64 : Type::i64);
    }
    return settled(build(arguments));
  }
  const Expr estimate = estimate_of_call(*prim, arguments);
  const Expr exponent = arguments.back().expr;
  if (std::ranges::any_of(arguments,
                          [](const Argument& number) { return number.expr.type() == Type::u64; })) {
    for (Argument& number : arguments) number.expr = untyped_cast(number.expr, Type::u64);
  }
  Argument result = build(arguments);
  if (is_float(result.expr.type())) {  // as of 2 ** -1
    for (const Argument& argument : arguments) require_fit(argument);
    return result;
  }
  if (prim == Prim::pow) {
    require(exponent >= 0,
            "an integer cannot be raised to a negative integer; write it as in 2.0 ** n");
  }
  result.estimate = estimate;
  return settled(std::move(result));
}

void require_fit(const Argument& value, Type as) {
  for (const Argument& item : value.items) require_fit(item, as);
  if (!value.estimate) return;
  Expr fits = is_near(value.estimate, value.expr);
  if (as == Type::u64) fits = fits | is_near(value.estimate, cast(value.expr, as));
  require(fits,
          fmt::format("an integer made of {} does not fit {}; write it with a float, as in "
                      "2.0 ** n, or give it a type so that it wraps",
                      value.estimate.node().variation == Variation::uniform ? "uniforms"
                                                                            : "literals or sizes",
                      value.expr.type()));
}

}  // namespace perch
