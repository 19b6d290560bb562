#include "core/elaborate/evaluated_call.h"

#include <cmath>
#include <utility>

#include "core/base/text.h"
#include "core/elaborate/untyped_integers.h"
#include "core/elaborate/wide_values.h"
#include "core/graph/op_argument.h"
#include "core/graph/parameter_value.h"

namespace perch {
namespace {

void make_real(Argument& given) {
  if (given.kind == Argument::Kind::list) {
    for (Argument& item : given.items) make_real(item);
  } else if (given.kind == Argument::Kind::expr && given.expr.untyped()) {
    require_fit(given);
    given.expr = to_float(given.expr);
    given.estimate = {};
  }
}

}  // namespace

EvaluatedCall::EvaluatedCall(FormulaEvaluator& evaluator, const Syntax& syntax,
                             const BoundCall& bound, std::vector<Argument> arguments)
    : evaluator_(evaluator), syntax_(syntax), bound_(bound), arguments_(std::move(arguments)) {
  for (std::size_t at = 0; at < arguments_.size(); ++at) {
    const OpParameter& parameter = bound.op->parameters[at];
    if (parameter.type) give_type(parameter, *parameter.type, arguments_[at]);
    if (is_real_uniform(*bound.op, parameter)) make_real(arguments_[at]);
    require_range(parameter, arguments_[at]);
  }
}

ExprPool& EvaluatedCall::pool() const { return evaluator_.pool(); }

const Argument& EvaluatedCall::argument(std::string_view name) const {
  return arguments_[parameter_named(*bound_.op, name, syntax_.span)];
}

std::optional<std::int64_t> EvaluatedCall::known_integer(const Expr& value) const {
  return evaluator_.known_integer(value);
}

std::optional<std::int64_t> EvaluatedCall::current_integer(const Expr& value) const {
  return evaluator_.current_integer(value);
}

void EvaluatedCall::warn(std::string_view name, std::string message) const {
  evaluator_.warnings().add(span_of(name), std::move(message));
}

bool EvaluatedCall::is_positional(std::string_view name) const {
  return item_of(name) < syntax_.items.size() - syntax_.keywords.size();
}

bool EvaluatedCall::carries(std::string_view name) const {
  if (!flag(name)) return false;
  if (evaluator_.open_loops().any()) {
    refuse(name, "cannot be used in a loop", "make this call before or after the loop.");
  }
  if (pool().owner() < 0) refuse(name, "cannot be used in a table", "make the table a node.");
  return evaluator_.states().is_on();
}

Expr EvaluatedCall::recall(const Expr& start) const {
  return evaluator_.states().recall_history(start);
}

void EvaluatedCall::keep(const Expr& recalled, const Expr& next) const {
  evaluator_.states().keep(recalled, next);
}

Error EvaluatedCall::refusal(std::string_view name, std::string_view complaint,
                             std::string help) const {
  return {Error::Kind::input, place_of(span_of(name)), sentence(name, complaint), std::move(help)};
}

std::size_t EvaluatedCall::item_of(std::string_view name) const {
  return bound_.items[parameter_named(*bound_.op, name, syntax_.span)];
}

const Span& EvaluatedCall::span_of(std::string_view name) const {
  const std::size_t item = item_of(name);
  return item == BoundCall::by_default ? syntax_.span : syntax_.items[item]->span;
}

std::string EvaluatedCall::sentence(std::string_view name, std::string_view complaint) const {
  return fmt::format("parameter {} of {} {}", quote(name), quote(bound_.op->name), complaint);
}

void EvaluatedCall::give_type(const OpParameter& parameter, Type type, Argument& given) const {
  require_fit(given);
  const Expr value = (*this)[parameter.name];
  const Expr wide = as_one_array(given).wide;
  const bool adapts =
      value.untyped() || (parameter.role != OpParameter::Role::input && is_float(type));
  given.kind = Argument::Kind::expr;
  given.items.clear();
  given.estimate = given.wide = {};
  if (wide && type == Type::f64) {
    given.expr = wide;
  } else if (value.type() == type || (adapts && (!is_float(value.type()) || is_float(type)))) {
    given.expr = value.untyped() ? coerce(value, type) : cast(value, type);
  } else {
    refuse(parameter.name, fmt::format("must be {}, not {}", type, value.type()),
           fmt::format("convert it with {}(...).", type));
  }
}

void EvaluatedCall::require_range(const OpParameter& parameter, const Argument& given) const {
  if (parameter.lowest == -HUGE_VAL && parameter.highest == HUGE_VAL) return;
  if (first_non_array(given) != nullptr) return;
  const Expr value = array_of(given);
  if (!value.is_uniform()) return;
  const std::string complaint = "must be " + range_text(parameter.lowest, parameter.highest);
  const Expr above = value >= parameter.lowest;
  const Expr inside = above & (value <= parameter.highest);
  // An option is used at once, so a run would be too late to refuse it.
  const bool is_due =
      parameter.role == OpParameter::Role::option || value.node().variation == Variation::constant;
  const std::optional<std::int64_t> holds = is_due ? known_integer(inside) : std::nullopt;
  if (holds == 0) refuse(parameter.name, complaint, {});
  if (!holds) require(inside, sentence(parameter.name, complaint));
}

}  // namespace perch
