#include "core/wrap_check.h"

namespace perch {
namespace {

bool may_wrap(const Expr& value) {
  const Prim prim = value.node().prim;
  return value.untyped() && value.type() == Type::i64 && value.rank() == 0 &&
         value.node().variation == Variation::uniform &&
         (prim == Prim::add || prim == Prim::sub || prim == Prim::mul || prim == Prim::neg ||
          prim == Prim::pow || prim == Prim::shl);
}

}  // namespace

Expr WrapCheck::estimate_of(ExprPool& pool, ExprId id) const {
  const auto known = estimates_.find(id);
  return known != estimates_.end() ? known->second : cast(Expr(pool, id), Type::f64);
}

void WrapCheck::see_call(std::span<const Argument> arguments, const Expr& result) {
  const ExprNode& node = result.node();
  if (!may_wrap(result)) {
    return require_fits(arguments, node.prim == Prim::cast ? node.type : Type::i64);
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
