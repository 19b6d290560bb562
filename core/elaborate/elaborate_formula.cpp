#include "core/elaborate/elaborate_formula.h"

#include <cmath>
#include <iterator>
#include <utility>

#include "core/base/text.h"
#include "core/graph/op_argument.h"
#include "core/graph/op_binding.h"
#include "core/graph/parameter_value.h"
#include "core/ir/evaluate.h"
#include "core/language/parse.h"
#include "core/language/syntax_walk.h"

namespace perch {
namespace {

class EvaluatedCall final : public Call {
 public:
  EvaluatedCall(FormulaEvaluator& evaluator, const Syntax& syntax, const BoundCall& bound,
                std::vector<Argument> arguments)
      : evaluator_(evaluator), syntax_(syntax), bound_(bound), arguments_(std::move(arguments)) {
    for (std::size_t at = 0; at < arguments_.size(); ++at) {
      const OpParameter& parameter = bound.op->parameters[at];
      if (parameter.type) give_type(parameter, *parameter.type, arguments_[at]);
      if (is_real_uniform(*bound.op, parameter)) make_real(arguments_[at]);
      require_range(parameter, arguments_[at]);
    }
  }

  [[nodiscard]] ExprPool& pool() const override { return evaluator_.pool(); }

  [[nodiscard]] const Argument& argument(std::string_view name) const override {
    return arguments_[parameter_named(*bound_.op, name, syntax_.span)];
  }

  [[nodiscard]] std::optional<std::int64_t> known_integer(const Expr& value) const override {
    return evaluator_.known_integer(value);
  }

  void warn(std::string_view name, std::string message) const override {
    evaluator_.warnings().add(span_of(name), std::move(message));
  }

  [[nodiscard]] bool is_positional(std::string_view name) const override {
    return item_of(name) < syntax_.items.size() - syntax_.keywords.size();
  }

 private:
  [[nodiscard]] std::size_t item_of(std::string_view name) const {
    return bound_.items[parameter_named(*bound_.op, name, syntax_.span)];
  }

  [[nodiscard]] const Span& span_of(std::string_view name) const {
    const std::size_t item = item_of(name);
    return item == BoundCall::by_default ? syntax_.span : syntax_.items[item]->span;
  }

  [[nodiscard]] Error refusal(std::string_view name, std::string_view complaint,
                              std::string help) const override {
    return {Error::Kind::input, place_of(span_of(name)), sentence(name, complaint),
            std::move(help)};
  }

  [[nodiscard]] std::string sentence(std::string_view name, std::string_view complaint) const {
    return cat("parameter ", quote(name), " of ", quote(bound_.op->name), " ", complaint);
  }

  void give_type(const OpParameter& parameter, Type type, Argument& given) const {
    const Expr value = (*this)[parameter.name];
    const bool adapts =
        value.untyped() || (parameter.role != OpParameter::Role::input && is_float(type));
    if (value.type() != type && (!adapts || (is_float(value.type()) && !is_float(type)))) {
      refuse(parameter.name, cat("must be ", type, ", not ", value.type()),
             cat("convert it with ", type, "(...)."));
    }
    given.kind = Argument::Kind::expr;
    given.expr = value.untyped() ? coerce(value, type) : cast(value, type);
  }

  static void make_real(Argument& given) {
    if (given.kind == Argument::Kind::list) {
      for (Argument& item : given.items) make_real(item);
    } else if (given.kind == Argument::Kind::expr && given.expr.untyped()) {
      given.expr = to_float(given.expr);
    }
  }

  void require_range(const OpParameter& parameter, const Argument& given) const {
    if (parameter.lowest == -HUGE_VAL && parameter.highest == HUGE_VAL) return;
    if (first_non_array(given) != nullptr) return;
    const Expr value = array_of(given);
    if (!value.is_uniform()) return;
    const std::string complaint = cat("must be ", range_text(parameter.lowest, parameter.highest));
    const Expr above = value >= parameter.lowest;
    const Expr inside = above & (value <= parameter.highest);
    // An option is used at once, so a run would be too late to refuse it.
    const bool is_due = parameter.role == OpParameter::Role::option ||
                        value.node().variation == Variation::constant;
    const std::optional<std::int64_t> holds = is_due ? known_integer(inside) : std::nullopt;
    if (holds == 0) refuse(parameter.name, complaint, {});
    if (!holds) require(inside, sentence(parameter.name, complaint));
  }

  FormulaEvaluator& evaluator_;
  const Syntax& syntax_;
  const BoundCall& bound_;
  std::vector<Argument> arguments_;
};

}  // namespace

Expr FormulaEvaluator::evaluate_array(const Syntax& formula, const Scope& scope) {
  const Argument result = evaluate_formula(formula, scope);
  if (const Argument* wrong = first_non_array(result)) {
    fail(formula.span, cat("expected a number or an array, not ", describe(*wrong)));
  }
  try {
    return array_of(result);
  } catch (const Error& error) {
    rethrow_at(formula.span, error);
  }
}

Argument FormulaEvaluator::evaluate_formula(const Syntax& formula, const Scope& scope) {
  return fold_tree<Argument>(formula, [&](const Syntax& syntax, std::span<Argument> items) {
    if (syntax.kind == Syntax::Kind::call) return argument_of(evaluate_call(syntax, items));
    if (syntax.kind != Syntax::Kind::list && syntax.kind != Syntax::Kind::slice) {
      return evaluate_leaf(syntax, scope);
    }
    return Argument{
        .kind = syntax.kind == Syntax::Kind::list ? Argument::Kind::list : Argument::Kind::slice,
        .items = {std::make_move_iterator(items.begin()), std::make_move_iterator(items.end())}};
  });
}

Argument FormulaEvaluator::evaluate_leaf(const Syntax& leaf, const Scope& scope) {
  switch (leaf.kind) {
    case Syntax::Kind::integer: return argument_of(number(pool_, leaf.integer));
    case Syntax::Kind::real: return argument_of(number(pool_, leaf.real));
    case Syntax::Kind::boolean: return argument_of(truth(pool_, leaf.integer != 0));
    case Syntax::Kind::text: return {.kind = Argument::Kind::text, .text = leaf.text};
    case Syntax::Kind::ellipsis: return {.kind = Argument::Kind::ellipsis};
    case Syntax::Kind::name: break;
    default: return {};
  }
  if (std::optional<Argument> named = scope(leaf.text)) return std::move(*named);
  const Syntax* constant = builtin_constant(leaf.text);
  if (constant == nullptr) fail(leaf.span, cat("unknown name ", quote(leaf.text)));
  return evaluate_leaf(*constant, scope);
}

const Argument& FormulaEvaluator::default_argument(const OpParameter& parameter) {
  const auto known = default_arguments_.find(parameter.default_value);
  if (known != default_arguments_.end()) return known->second;
  Argument value = evaluate_formula(*parse_expression(parameter.default_value), defaults_);
  return default_arguments_.emplace(parameter.default_value, std::move(value)).first->second;
}

Expr FormulaEvaluator::evaluate_call(const Syntax& syntax, std::span<Argument> items) {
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
    const EvaluatedCall call(*this, syntax, bound, arguments);
    const Expr result = op.formula ? evaluate_body(op, call, syntax.span) : op.body(call);
    wraps_.see_call(arguments, result);
    return result;
  } catch (const Error& error) {
    rethrow_at(syntax.span, error);
  }
}

Expr FormulaEvaluator::evaluate_body(const Op& op, const Call& call, const Span& call_span) {
  try {
    return evaluate_array(*op.formula, [&](std::string_view name) -> std::optional<Argument> {
      for (const OpParameter& parameter : op.parameters) {
        if (parameter.name != name) continue;
        const Argument& given = call.argument(name);
        // A body that wraps a list in a list, and passes it on, must not nest them without bound.
        if (given.kind != Argument::Kind::list || parameter.role == OpParameter::Role::option) {
          return given;
        }
        return argument_of(call[name]);
      }
      return std::nullopt;
    });
  } catch (const Error& error) {
    // The fault is usually in what the call passed, so that is the place shown.
    const Error::Place& within = error.place();
    const std::string line =
        within.file.empty() ? ""
                            : cat(" (", within.file, ":", within.line, ":", within.column, ")");
    fail(call_span, cat("in op ", quote(op.name), line, ": ", error.message()), error.help());
  }
}

void FormulaEvaluator::reveal(const Expr& leaf, std::size_t parameter, Word value) {
  revealed_.emplace(leaf.id(), Revealed{parameter, value});
}

std::optional<std::int64_t> FormulaEvaluator::known_integer(const Expr& value) {
  if (value.rank() > 0 || is_float(value.type()) || !value.is_uniform()) return std::nullopt;
  std::map<ExprId, Word> words;  // operands sort before their users
  for (std::vector<ExprId> pending{value.id()}; !pending.empty();) {
    const ExprId id = pending.back();
    pending.pop_back();
    if (!words.emplace(id, 0).second) continue;
    const ExprNode& node = pool_[id];
    if (is_elementwise(node.prim)) {
      pending.insert(pending.end(), node.args.begin(), node.args.end());
    } else if (node.prim != Prim::constant && !revealed_.contains(id)) {
      return std::nullopt;
    }
  }
  for (auto& [id, word] : words) {
    const ExprNode& node = pool_[id];
    if (node.prim == Prim::constant) {
      word = node.immediate;
    } else if (is_elementwise(node.prim)) {
      const auto operand = [&](std::size_t at) {
        return words.at(node.args[std::min(at, node.args.size() - 1)]);
      };
      word = evaluate(node.prim, node.type, pool_[node.args.back()].type, operand(0), operand(1),
                      operand(2));
    } else {
      word = revealed_.at(id).value;
      frozen_.insert(revealed_.at(id).parameter);
    }
  }
  return from_word<std::int64_t>(convert(words.at(value.id()), value.type(), Type::i64));
}

}  // namespace perch
