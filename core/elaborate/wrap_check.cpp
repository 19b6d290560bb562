#include "core/elaborate/wrap_check.h"

#include <algorithm>

namespace perch {

bool WrapCheck::may_wrap(const Expr& value) const {
  constexpr Prim wrapping[] = {Prim::add, Prim::sub, Prim::mul, Prim::neg, Prim::pow, Prim::shl};
  const ExprNode& node = value.node();
  // Positions, such as a table's `i`, are left out: the host would have to go through them all.
  const auto is_plain = [&](ExprId arg) {
    const ExprNode& operand = value.pool()[arg];
    return operand.shape.empty() || operand.prim == Prim::parameter || estimates_.contains(arg);
  };
  return value.untyped() && node.type == Type::i64 && node.variation == Variation::uniform &&
         std::ranges::count(wrapping, node.prim) > 0 && std::ranges::all_of(node.args, is_plain);
}

Expr WrapCheck::estimate_of(ExprPool& pool, ExprId id) const {
  const auto known = estimates_.find(id);
  return known != estimates_.end() ? known->second : cast(Expr(pool, id), Type::f64);
}

void WrapCheck::see_call(std::span<const Argument> arguments, const Expr& result) {
  const ExprNode& node = result.node();
  if (!may_wrap(result)) {
    return require_fits(arguments, node.prim == Prim::cast ? node.type : Type::i64);
  }
  if (node.prim == Prim::pow) {
    require(Expr(result.pool(), node.args[1]) >= 0,
            "an integer cannot be raised to a negative integer; write it as in 2.0 ** n");
  }
  std::vector<Arg> operands;
  operands.reserve(node.args.size());
  for (const ExprId arg : node.args) operands.emplace_back(estimate_of(result.pool(), arg));
  // The bound keeps the factor finite, for a shift of 0.
  if (node.prim == Prim::shl) operands[1] = apply(Prim::exp2, {minimum(operands[1], 128)});
  const Prim prim = node.prim == Prim::shl ? Prim::mul : node.prim;
  estimates_.emplace(result.id(), perch::apply(prim, operands));
}

void WrapCheck::require_fits(std::span<const Argument> arguments, Type as) const {
  for (const Argument& argument : arguments) {
    if (argument.kind == Argument::Kind::expr) require_fit(argument.expr, as);
    require_fits(argument.items, as);
  }
}

void WrapCheck::require_fit(const Expr& value, Type as) const {
  const auto estimate = estimates_.find(value.id());
  if (estimate == estimates_.end() || !value.untyped()) return;
  // Wrapping moves a value by multiples of 2^64, which is far more than the estimate's rounding.
  const auto is_near = [&](const Expr& exact) {
    return apply(Prim::abs, {estimate->second - cast(exact, Type::f64)}) < 0x1p63;
  };
  require(as == Type::u64 ? is_near(value) | is_near(cast(value, as)) : is_near(value),
          "an integer made of uniforms does not fit i64; write it with a float, as in 2.0 ** n, or "
          "give the uniform a type so that it wraps");
}

}  // namespace perch
