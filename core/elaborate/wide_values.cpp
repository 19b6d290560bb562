#include "core/elaborate/wide_values.h"

#include <algorithm>
#include <optional>

#include "core/elaborate/untyped_integers.h"

namespace perch {
namespace {

// Whether `test` holds for an array among the arguments, or within their lists.
bool any_array(const std::vector<Argument>& arguments, bool (*test)(const Argument&)) {
  return std::ranges::any_of(arguments, [&](const Argument& argument) {
    return argument.kind == Argument::Kind::expr ? test(argument) : any_array(argument.items, test);
  });
}

bool has_wide(const Argument& array) { return static_cast<bool>(array.wide); }

bool is_typed_bool(const Argument& array) {
  return !array.expr.untyped() && array.expr.type() == Type::boolean;
}

bool needs_f64(const Argument& array) {
  return !array.expr.untyped() && float_for(array.expr.type()) == Type::f64;
}

std::vector<Argument> widened(std::vector<Argument> arguments, bool untyped) {
  for (Argument& argument : arguments) {
    argument.items = widened(std::move(argument.items), untyped);
    if (argument.kind != Argument::Kind::expr) continue;
    if (argument.wide || (untyped && is_typed_bool(argument))) {
      const Expr value = argument.wide ? argument.wide : argument.expr;
      argument.expr = Expr(value.pool(), value.id(), untyped);
    }
  }
  return arguments;
}

// With its bools and wide values untyped, a call gives f64 unless some operand asks for f32.
Argument build_untyped(ExprPool& pool, const std::vector<Argument>& arguments,
                       const BuildCall& build) {
  const std::size_t requirements = pool.requirements().size();
  Argument value = build(widened(arguments, true));
  pool.keep_checks(pool.guards().size(), requirements);  // the first build has made them
  return value;
}

}  // namespace

Argument build_keeping_digits(const std::vector<Argument>& arguments, const BuildCall& build) {
  Argument value = build(arguments);
  const bool can_widen = any_array(arguments, has_wide);
  if (!can_widen && !any_array(arguments, is_typed_bool)) return value;

  std::optional<Argument> in_f64;
  std::optional<Argument> untyped;
  const std::span<Argument> results = results_in(value);
  for (std::size_t at = 0; at < results.size(); ++at) {
    ExprPool& pool = results[at].expr.pool();
    const Type type = results[at].expr.type();
    if (type == Type::f32) {
      if (!untyped) untyped = build_untyped(pool, arguments, build);
      const Expr wide = results_in(*untyped)[at].expr;
      if (wide.type() == Type::f64) results[at].wide = Expr(pool, wide.id());
    } else if (can_widen && (type == Type::f64 || any_array(arguments, needs_f64))) {
      if (!in_f64) in_f64 = build(widened(arguments, false));
      results[at].expr = results_in(*in_f64)[at].expr;
    }
  }
  return value;
}

Argument as_one_array(const Argument& argument) {
  if (argument.kind == Argument::Kind::expr) return argument;
  require_fit(argument);
  return build_keeping_digits(
      {argument}, [](const std::vector<Argument>& list) { return argument_of(array_of(list[0])); });
}

}  // namespace perch
