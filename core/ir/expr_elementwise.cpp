// Leaves, casts and elementwise primitives, with NumPy's rules for types.
#include <algorithm>

#include "core/base/source.h"
#include "core/base/text.h"
#include "core/ir/expr.h"

namespace perch {
namespace {

bool all_untyped(const std::vector<Expr>& values) {
  return std::all_of(values.begin(), values.end(), [](const Expr& x) { return x.untyped(); });
}

Expr as_untyped(const Expr& x, bool untyped) { return {x.pool(), x.id(), untyped}; }

std::optional<double> literal_value(const Expr& x) {
  if (x.node().prim != Prim::constant) return std::nullopt;
  return from_word<double>(convert(x.node().immediate, x.type(), Type::f64));
}

// `operands` already have the types that the primitive takes.
Expr broadcast_primitive(Prim prim, Type result, const std::vector<Expr>& operands) {
  ExprNode node{prim, result};
  for (const Expr& operand : operands) {
    node.args.push_back(operand.id());
    node.shape = broadcast_shapes(node.shape, operand.shape());
  }
  return {operands[0].pool(), operands[0].pool().add(std::move(node))};
}

Expr primitive_in(Prim prim, Type type, std::vector<Expr> operands) {
  for (Expr& operand : operands) operand = coerce(operand, type);
  return broadcast_primitive(prim, is_comparison(prim) ? Type::boolean : type, operands);
}

bool always_fits(const Expr& untyped_integer, Type type) {
  if (untyped_integer.type() == type) return true;
  if (untyped_integer.node().prim != Prim::constant) return false;
  const auto value = from_word<std::int64_t>(untyped_integer.node().immediate);
  if (untyped_integer.type() == Type::u64 && value < 0) return false;
  return value >= lowest_of(type) && value <= highest_of(type);
}

std::string describe_integer(const Expr& x) {
  if (x.node().prim != Prim::constant) return "an integer made of uniforms";
  const Word bits = x.node().immediate;
  return "the integer " + (x.type() == Type::u64 ? fmt::to_string(bits)
                                                 : fmt::to_string(from_word<std::int64_t>(bits)));
}

// Integers compare by value, even where no type holds both.
Expr comparison(Prim prim, const Expr& a, const Expr& b) {
  const Type type = common_type({a, b});
  if (type == Type::boolean) return primitive_in(prim, Type::u8, {a, b});
  if (!is_integer(a.type()) || !is_integer(b.type())) return primitive_in(prim, type, {a, b});
  const auto fits = [&](const Expr& x) { return !x.untyped() || always_fits(x, type); };
  if (is_integer(type) && fits(a) && fits(b)) return primitive_in(prim, type, {a, b});
  if (a.type() != Type::u64 && b.type() != Type::u64) return primitive_in(prim, Type::i64, {a, b});

  const bool left_signed = a.type() != Type::u64;
  const Expr negative = cast(left_signed ? a : b, Type::i64) < 0;
  const Expr by_bits = primitive_in(prim, Type::u64, {cast(a, Type::u64), cast(b, Type::u64)});
  const bool true_if_negative = prim == Prim::ne || (prim != Prim::eq && left_signed);
  return true_if_negative ? by_bits | negative : by_bits & ~negative;
}

Expr on_booleans(Prim prim, const std::vector<Expr>& operands) {
  switch (prim) {
    case Prim::add:
    case Prim::max: return primitive_in(Prim::bit_or, Type::boolean, operands);
    case Prim::mul:
    case Prim::min: return primitive_in(Prim::bit_and, Type::boolean, operands);
    case Prim::abs: return operands[0];
    case Prim::sub:
    case Prim::neg:
      fail("a bool cannot be subtracted or negated", "use ^ or ~, or cast it: i32(x).");
    default: return primitive_in(prim, Type::i8, operands);
  }
}

Expr arithmetic(Prim prim, const std::vector<Expr>& operands) {
  const Type type = common_type(operands);
  if (type != Type::boolean) return primitive_in(prim, type, operands);
  return all_untyped(operands) ? primitive_in(prim, Type::i64, operands)
                               : on_booleans(prim, operands);
}

Expr power(const Expr& base, const Expr& exponent) {
  const Type type = common_type({base, exponent});
  const std::optional<double> literal = literal_value(exponent);
  if (!literal || type == Type::boolean) return arithmetic(Prim::pow, {base, exponent});
  if (is_integer(type) && *literal < 0) {
    if (all_untyped({base, exponent})) return primitive_in(Prim::pow, Type::f64, {base, exponent});
    fail("an integer cannot be raised to a negative integer", "write the exponent as a float.");
  }
  // NumPy takes the same short cuts.
  const Expr x = coerce(base, type);
  if (*literal == 1) return x;
  if (*literal == 2) return x * x;
  if (*literal == 0.5) return apply(Prim::sqrt, {x});
  if (*literal == -1) return 1 / x;
  return primitive_in(Prim::pow, type, {x, exponent});
}

Expr truncated_remainder(const Expr& a, const Expr& b) {
  const Expr floored = arithmetic(Prim::mod, {a, b});
  const Expr divisor = coerce(b, floored.type());
  return where(not_equal(floored, 0) & ((a < 0) ^ (divisor < 0)), floored - divisor, floored);
}

Expr bitwise(Prim prim, const std::vector<Expr>& operands) {
  const Type type = common_type(operands);
  if (is_float(type)) {
    fail(
        fmt::format("bit operators need integers or bools, but here the operands come to {}", type),
        "comparisons bind less tightly than & and |: write (a < b) & (c < d).");
  }
  const bool shift = prim == Prim::shl || prim == Prim::shr;
  return shift ? arithmetic(prim, operands) : primitive_in(prim, type, operands);
}

Expr typed_primitive(Prim prim, const std::vector<Expr>& operands) {
  if (is_comparison(prim)) return comparison(prim, operands[0], operands[1]);
  if (kind_of(prim) == PrimKind::bitwise) return bitwise(prim, operands);
  if (prim == Prim::select) {
    const Type type = common_type({operands[1], operands[2]});
    return broadcast_primitive(
        prim, type,
        {cast(operands[0], Type::boolean), coerce(operands[1], type), coerce(operands[2], type)});
  }
  if (prim == Prim::pow) return power(operands[0], operands[1]);
  if (kind_of(prim) == PrimKind::arithmetic) return arithmetic(prim, operands);
  if (!is_float(common_type(operands))) {
    if (prim == Prim::fmin) return arithmetic(Prim::min, operands);
    if (prim == Prim::fmax) return arithmetic(Prim::max, operands);
    if (prim == Prim::fmod) return truncated_remainder(operands[0], operands[1]);
    if (prim == Prim::floor || prim == Prim::ceil || prim == Prim::trunc) return operands[0];
  }
  return primitive_in(prim, common_float(operands), operands);
}

}  // namespace

Expr Arg::in(ExprPool& pool) const {
  if (expr_) return expr_;
  return {pool, real_ ? pool.constant(Type::f64, to_word(*real_)) : size_.id(pool), true};
}

Expr number(ExprPool& pool, const Arg& value) { return value.in(pool); }

Expr truth(ExprPool& pool, bool value) {
  return {pool, pool.constant(Type::boolean, value ? 1 : 0), true};
}

Expr input(ExprPool& pool, std::size_t index, Type type, Shape shape) {
  return {pool, pool.add({Prim::input, type, {}, index, std::move(shape)})};
}

Expr parameter(ExprPool& pool, std::size_t index, Type type, const Dims& shape, bool untyped) {
  return {pool, pool.add({Prim::parameter, type, {}, index, fixed_shape(shape)}), untyped};
}

Expr cast(const Expr& x, Type type) { return broadcast_primitive(Prim::cast, type, {x}); }

Expr bitcast(const Expr& x, Type type) {
  if (size_of(x.type()) != size_of(type) || type == Type::boolean) {
    fail(fmt::format("the bits of {} cannot be read as {}", x.type(), type));
  }
  return broadcast_primitive(Prim::bitcast, type, {x});
}

Expr coerce(const Expr& x, Type type) {
  if (x.untyped() && is_integer(x.type()) && is_integer(type) && !always_fits(x, type)) {
    require((x >= lowest_of(type)) & (x <= highest_of(type)),
            fmt::format("{} does not fit {}, the type of the value that it meets",
                        describe_integer(x), type));
  }
  return cast(x, type);
}

Expr to_float(const Expr& x) { return as_untyped(cast(x, float_for(x.type())), x.untyped()); }

Type common_type(const std::vector<Expr>& values) {
  Type typed = Type::boolean;
  Type untyped = Type::boolean;
  for (const Expr& value : values) {
    Type& type = value.untyped() ? untyped : typed;
    type = promote(type, value.type());
  }
  // Untyped integers stay integers, even where one of them is past the largest i64.
  const auto is_untyped_float = [](const Expr& x) { return x.untyped() && is_float(x.type()); };
  if (is_float(untyped) && std::ranges::none_of(values, is_untyped_float)) untyped = Type::u64;
  if (all_untyped(values)) return untyped;
  if (is_float(untyped)) return float_for(typed);
  return typed == Type::boolean ? untyped : typed;
}

Type common_float(const std::vector<Expr>& values) {
  if (all_untyped(values)) return Type::f64;
  Type type = Type::f32;
  for (const Expr& value : values) {
    if (!value.untyped()) type = promote(type, float_for(value.type()));
  }
  return type;
}

Expr apply(Prim prim, const std::vector<Arg>& operands) {
  const auto in_pool = std::find_if(operands.begin(), operands.end(),
                                    [](const Arg& operand) { return operand.pool() != nullptr; });
  if (in_pool == operands.end())
    fail_machine(fmt::format("{} was given no expression", name_of(prim)));
  std::vector<Expr> values;
  values.reserve(operands.size());
  for (const Arg& operand : operands) values.push_back(operand.in(*in_pool->pool()));
  return as_untyped(typed_primitive(prim, values), all_untyped(values));
}

void require(const Expr& condition, std::string message) {
  const Expr holds = cast(condition, Type::boolean);
  if (holds.node().prim == Prim::constant) {
    if (holds.node().immediate == 0) fail(std::move(message));
  } else if (holds.is_uniform() && !holds.node().in_loop()) {
    holds.pool().require(holds.id(), std::move(message));
  }
}

}  // namespace perch
