#include "core/elaborate/elaborate_formula.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "core/base/text.h"
#include "core/elaborate/elaborate_loop.h"
#include "core/elaborate/evaluated_call.h"
#include "core/elaborate/untyped_integers.h"
#include "core/elaborate/wide_values.h"
#include "core/graph/native/native_body.h"
#include "core/graph/op_binding.h"
#include "core/ir/generated.h"
#include "core/ir/scalar/evaluate.h"
#include "core/language/parse.h"
#include "core/language/syntax_walk.h"

namespace perch {
namespace {

Argument array_value(const Argument& value, const Span& span) {
  require_array(value, span);
  try {
    return as_one_array(value);
  } catch (const Error& error) {
    rethrow_at(span, error);
  }
}

Argument named_results(const Syntax& syntax, std::span<const Argument> items) {
  Argument results{.kind = Argument::Kind::results, .names = syntax.keywords};
  for (std::size_t at = 0; at < items.size(); ++at) {
    results.items.push_back(array_value(items[at], syntax.items[at]->span));
  }
  return results;
}

Argument named_result(const Syntax& field, const Argument& results,
                      const FormulaEvaluator::Scope& scope) {
  const auto found = std::ranges::find(results.names, field.text);
  if (found != results.names.end()) return results.items[found - results.names.begin()];
  const bool has_names = results.kind == Argument::Kind::results;
  std::string help = has_names ? suggest(field.text, results.names) : std::string(no_methods_help);
  if (const std::string dotted = fmt::format("{}.{}", field.items[0]->text, field.text);
      scope(dotted)) {
    help =
        fmt::format("to read the uniform {}, put it in backquotes: `{}`.", quote(dotted), dotted);
  }
  fail(field.span,
       fmt::format("{} has no result {}", has_names ? "the op" : "this is one value, so it",
                   quote(field.text)),
       help);
}

}  // namespace

void require_array(const Argument& value, const Span& span) {
  if (const Argument* wrong = first_non_array(value)) {
    fail(span, fmt::format("expected a number or an array, not {}", describe(*wrong)));
  }
}

Argument FormulaEvaluator::evaluate_value(const Syntax& formula, const Scope& scope) {
  Argument value = evaluate_formula(formula, scope);
  if (value.kind == Argument::Kind::results) return value;
  value = array_value(value, formula.span);
  value.companions.clear();
  return value;
}

Argument FormulaEvaluator::evaluate_formula(const Syntax& formula, const Scope& scope) {
  return fold_tree<Argument>(formula, [&](const Syntax& syntax, std::span<Argument> items) {
    const auto holding_items = [&](Argument::Kind kind) {
      return Argument{
          .kind = kind,
          .items = {std::make_move_iterator(items.begin()), std::make_move_iterator(items.end())}};
    };
    switch (syntax.kind) {
      case Syntax::Kind::call: return evaluate_call(syntax, items);
      case Syntax::Kind::list: return holding_items(Argument::Kind::list);
      case Syntax::Kind::slice: return holding_items(Argument::Kind::slice);
      case Syntax::Kind::results: return named_results(syntax, items);
      case Syntax::Kind::field: return named_result(syntax, items[0], scope);
      default: return evaluate_leaf(syntax, scope);
    }
  });
}

Argument FormulaEvaluator::evaluate_leaf(const Syntax& leaf, const Scope& scope) {
  switch (leaf.kind) {
    case Syntax::Kind::integer: return argument_of(number(pool_, leaf.integer));
    case Syntax::Kind::large_integer:
      return argument_of(Expr(pool_, pool_.constant(Type::u64, to_word(leaf.integer)), true));
    case Syntax::Kind::real: return argument_of(number(pool_, leaf.real));
    case Syntax::Kind::boolean: return argument_of(truth(pool_, leaf.integer != 0));
    case Syntax::Kind::text: return {.kind = Argument::Kind::text, .text = leaf.text};
    case Syntax::Kind::ellipsis: return {.kind = Argument::Kind::ellipsis};
    case Syntax::Kind::name: break;
    default: return {};
  }
  if (std::optional<Argument> named = scope(leaf.text)) return std::move(*named);
  const Syntax* constant = builtin_constant(leaf.text);
  if (constant == nullptr) fail(leaf.span, fmt::format("unknown name {}", quote(leaf.text)));
  return evaluate_leaf(*constant, scope);
}

const Argument& FormulaEvaluator::default_argument(const OpParameter& parameter) {
  const auto known = default_arguments_.find(parameter.default_value);
  if (known != default_arguments_.end()) return known->second;
  Argument value = evaluate_formula(*parse_expression(parameter.default_value), defaults_);
  return default_arguments_.emplace(parameter.default_value, std::move(value)).first->second;
}

Argument FormulaEvaluator::evaluate_call(const Syntax& syntax, std::span<Argument> items) {
  const BoundCall bound = bind_call(ops_, syntax);
  const Op& op = *bound.op;
  try {
    std::vector<Argument> arguments(op.parameters.size());
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      if (bound.items[at] == BoundCall::by_default) {
        arguments[at] = default_argument(op.parameters[at]);
      } else {
        arguments[at] = std::move(items[bound.items[at]]);
      }
    }
    if (op.native) {
      const EvaluatedCall call(*this, syntax, bound, arguments);
      const auto evaluate_likes = [&] { return evaluate_body(op, call, syntax.span); };
      Argument result = op.formula ? callback_results(op, call, evaluate_likes)
                                   : device_function_result(op, call);
      open_loops_.see_call(op, arguments, result);
      return result;
    }
    if (op.formula) {
      return evaluate_body(op, EvaluatedCall(*this, syntax, bound, std::move(arguments)),
                           syntax.span);
    }
    const BuildCall run_body = [&](const std::vector<Argument>& given) {
      return argument_of(op.body(EvaluatedCall(*this, syntax, bound, given)));
    };
    Argument result = build_checking_integers(
        op.name, arguments,
        [&](const std::vector<Argument>& given) { return build_keeping_digits(given, run_body); });
    rounded_tables_.see_call(arguments, result.expr);
    open_loops_.see_call(op, arguments, result);
    return result;
  } catch (const Error& error) {
    rethrow_at(syntax.span, error);
  }
}

Argument FormulaEvaluator::evaluate_body(const Op& op, const Call& call, const Span& call_span) {
  std::unordered_map<std::string_view, Argument> nodes;
  const Scope scope = [&](std::string_view name) -> std::optional<Argument> {
    if (const auto node = nodes.find(name); node != nodes.end()) return node->second;
    const auto parameter = std::ranges::find(op.parameters, name, &OpParameter::name);
    if (parameter == op.parameters.end()) return std::nullopt;
    const Argument& given = call.argument(name);
    // A body that wraps a list in a list, and passes it on, must not nest them without bound.
    if (given.kind != Argument::Kind::list || parameter->role == OpParameter::Role::option) {
      return given;
    }
    return array_value(given, call_span);
  };
  try {
    if (op.loop) return evaluate_loop(*this, op, *op.loop, scope);
    for (const Node& node : op.nodes)
      nodes.emplace(node.name, evaluate_value(*node.formula, scope));
    return evaluate_value(*op.formula, scope);
  } catch (const Error& error) {
    // The fault is usually in what the call passed, so that is the place shown.
    const Error::Place& within = error.place();
    const std::string line =
        within.file.empty() ? ""
                            : fmt::format(" ({}:{}:{})", within.file, within.line, within.column);
    rethrow_as(error, place_of(call_span),
               fmt::format("in op {}{}: {}", quote(op.name), line, error.message()));
  }
}

void FormulaEvaluator::reveal(const Expr& leaf, std::size_t parameter, const void* entries) {
  revealed_.emplace(leaf.id(), Revealed{parameter, entries});
}

std::optional<FormulaEvaluator::Revealed> FormulaEvaluator::revealed_entry(ExprId scalar) const {
  const ExprNode& node = pool_[scalar];
  const bool picks = (node.prim == Prim::view || node.prim == Prim::gather) &&
                     node.args.size() == 2 && pool_[node.args[1]].prim == Prim::constant;
  const auto found = revealed_.find(picks ? node.args[0] : scalar);
  if (found == revealed_.end()) return std::nullopt;
  Revealed entry = found->second;
  if (picks) entry.at = from_word<std::int64_t>(pool_[node.args[1]].immediate);
  return entry;
}

std::optional<std::int64_t> FormulaEvaluator::known_integer(const Expr& value) {
  if (value.rank() > 0 || is_float(value.type()) || !value.is_uniform()) return std::nullopt;
  std::map<ExprId, Word> words;  // operands sort before their users
  for (std::vector<ExprId> pending{value.id()}; !pending.empty();) {
    const ExprId id = pending.back();
    pending.pop_back();
    if (!words.emplace(id, 0).second) continue;
    const ExprNode& node = pool_[id];
    if (node.variation == Variation::shape) return std::nullopt;
    if (is_elementwise(node.prim)) {
      pending.insert(pending.end(), node.args.begin(), node.args.end());
    } else if (node.prim != Prim::constant && !is_generated(node) && !revealed_entry(id)) {
      return std::nullopt;
    }
  }
  for (auto& [id, word] : words) {
    const ExprNode& node = pool_[id];
    if (node.prim == Prim::constant || is_generated(node)) {
      word = node.sample;
    } else if (is_elementwise(node.prim)) {
      const auto operand = [&](std::size_t at) {
        return words.at(node.args[std::min(at, node.args.size() - 1)]);
      };
      word = evaluate(node.prim, node.type, pool_[node.args.back()].type, operand(0), operand(1),
                      operand(2));
    } else if (const std::optional<Revealed> entry = revealed_entry(id)) {
      word = load_word(entry->entries, node.type, entry->at);
      frozen_.insert(entry->parameter);
    }
  }
  const auto known =
      from_word<std::int64_t>(convert(words.at(value.id()), value.type(), Type::i64));
  return value.type() == Type::u64 && known < 0 ? std::numeric_limits<std::int64_t>::max() : known;
}

std::optional<std::int64_t> FormulaEvaluator::current_integer(const Expr& value) {
  if (const std::optional<std::int64_t> known = known_integer(value)) return known;
  if (value.rank() > 0 || is_float(value.type()) || !parameter_data_) return std::nullopt;
  std::optional<ValueGuard> guard = guard_value(pool_, value.id(), parameter_data_);
  if (!guard) return std::nullopt;
  if (pool_.serves_any_shape()) {
    require(
        equal(cast(value, Type::i64), guard->planned),
        fmt::format("a size that follows from uniforms must stay {}, which this code was made for",
                    guard->planned));
  }
  return value_guards_.emplace_back(std::move(*guard)).planned;
}

}  // namespace perch
