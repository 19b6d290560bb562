#include "core/elaborate/elaborate_loop.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/elaborate/slices.h"
#include "core/elaborate/untyped_integers.h"
#include "core/graph/op_loop.h"
#include "core/ir/loop.h"

namespace perch {
namespace {

Expr untyped_if(bool untyped, const Expr& x) { return {x.pool(), x.id(), untyped}; }

Expr untyped_integer(const Expr& x) { return untyped_if(true, cast(x, Type::i64)); }

// A carried value, and the type that holds it in every round.
struct Carried {
  Expr start;
  Type type;
  bool untyped;
};

class LoopBuilder {
 public:
  LoopBuilder(FormulaEvaluator& evaluator, const Op& op, const OpLoop& loop,
              const FormulaEvaluator::Scope& parameters)
      : evaluator_(evaluator),
        pool_(evaluator.pool()),
        open_(evaluator.open_loops()),
        op_(op),
        loop_(loop),
        changing_(changing_names(op, loop)),
        scope_([this, &parameters](std::string_view name) {
          const auto found = values_.find(name);
          return found != values_.end() ? found->second : parameters(name);
        }) {
    std::vector<const Syntax*> formulas;
    if (loop.until) formulas.push_back(loop.until.get());
    for (const Node& next : loop.next) formulas.push_back(next.formula.get());
    in_rounds_ = names_behind(op, formulas);
    // A node that nothing uses is still checked.
    formulas = {op.formula.get()};
    for (const Node& node : op.nodes) {
      if (!in_rounds_.contains(node.name)) formulas.push_back(node.formula.get());
    }
    after_rounds_ = names_behind(op, formulas);
  }

  Argument run() {
    evaluate_nodes([&](std::string_view name) { return !changing_.contains(name); });
    count_ = checked_count();
    for (const Node& value : loop_.start) add_carried(array_from(*value.formula));
    const bool counts_rounds = loop_.until && after_rounds_.contains(round_name);
    if (counts_rounds) add_carried(cast(number(pool_, 0), Type::i32));

    // Only a round shows the types and the shape that the starts must have.
    std::vector<Expr> last;
    for (has_grown_ = true; has_grown_;) last = single_rounds();
    if (group_ > 1) last = grouped_rounds();

    bind(last, untyped_integer(counts_rounds ? last[loop_.start.size()] : count_));
    Argument result = evaluate_results();
    for (Argument& each : results_in(result)) {
      if (each.expr.rank() > 0 || !each.expr.is_uniform()) each.expr = untyped_if(false, each.expr);
    }
    return result;
  }

  Argument run_along() {
    Slices slices = sliced_inputs();
    const Expr round = untyped_integer(slices.round());
    open_.open(round, {});
    evaluate_nodes([&](std::string_view name) { return !changing_.contains(name); });
    for (const Node& value : loop_.start) add_carried(array_from(*value.formula));

    std::vector<Expr> states;
    std::vector<Expr> next;
    Argument result;
    for (has_grown_ = true; std::exchange(has_grown_, false);) {
      states = slices.states(starts());
      open_.close();
      open_.open(round, states);
      next = one_round(states, round).next;
      if (has_grown_) continue;
      for (Expr& value : next) value = broadcast_to(value, shape_);
      bind(next, round);
      result = evaluate_results();
      for (const Argument& each : results_in(result)) grow_shape(each.expr, *op_.formula);
    }
    open_.close();

    std::vector<Expr> values;
    for (const Argument& each : results_in(result)) values.push_back(each.expr);
    values = slices.results(states, next, values);
    auto value = values.begin();
    for (Argument& each : results_in(result)) {
      open_.check(*value);
      each = argument_of(*value++);
    }
    return result;
  }

 private:
  template <class Work>
  static auto placed_at(const Span& span, Work work) {
    try {
      return work();
    } catch (const Error& error) {
      rethrow_at(span, error);
    }
  }

  Slices sliced_inputs() {
    std::vector<std::string_view> names;
    std::vector<Expr> inputs;
    for (const OpParameter& parameter : op_.parameters) {
      const std::optional<Argument> given = scope_(parameter.name);
      if (parameter.role != OpParameter::Role::input || !given || !given->expr) continue;
      names.emplace_back(parameter.name);
      inputs.push_back(given->expr);
    }
    const Span& span = loop_.along->span;
    const Expr axis = array_from(*loop_.along);
    const std::optional<std::int64_t> along = evaluator_.current_integer(axis);
    if (!along) fail(span, "\"along\" must be one integer that does not depend on the data");
    Slices slices = placed_at(span, [&] { return Slices(pool_, inputs, *along); });
    for (std::size_t at = 0; at < inputs.size(); ++at) {
      const Expr slice = slices.slice_of(inputs[at]);
      shape_ = broadcast_shapes(shape_, slice.shape());
      if (slice.id() != inputs[at].id()) values_[names[at]] = argument_of(slice);
    }
    return slices;
  }

  Argument evaluate_results() {
    evaluate_nodes([&](std::string_view name) {
      return changing_.contains(name) &&
             (after_rounds_.contains(name) || !in_rounds_.contains(name));
    });
    return evaluator_.evaluate_value(*op_.formula, scope_);
  }

  template <class IsDue>
  void evaluate_nodes(IsDue is_due) {
    for (const Node& node : op_.nodes) {
      if (is_due(node.name)) values_[node.name] = evaluator_.evaluate_value(*node.formula, scope_);
    }
  }

  Expr array_from(const Syntax& formula) {
    const Argument value = evaluator_.evaluate_value(formula, scope_);
    require_array(value, formula.span);
    placed_at(formula.span, [&] {
      require_fit(value);
      open_.check(value.expr);
    });
    return value.expr;
  }

  Expr checked_count() {
    const Expr given = array_from(*loop_.rounds);
    const Span& span = loop_.rounds->span;
    if (!is_integer(given.type())) {
      fail(span, fmt::format("\"rounds\" must be an integer, not {}", given.type()));
    }
    if (given.rank() > 0 || !given.is_uniform() || open_.check(given)) {
      fail(span, "\"rounds\" must be one number that does not depend on the data",
           R"(give the most there, and let each element leave with until = "i >= ...".)");
    }
    const Expr count = cast(given, Type::i64);
    placed_at(span, [&] {
      require((count >= 0) & (count <= limits::loop_rounds),
              fmt::format("the rounds of {} must be from 0 to {}", quote(op_.name),
                          limits::loop_rounds));
    });
    // The host cannot check a count that follows from a reduction, or from another loop's round.
    return minimum(maximum(count, 0), limits::loop_rounds);
  }

  void add_carried(const Expr& start) {
    const std::size_t at = carried_.size();
    shape_ = placed_at(at < loop_.start.size() ? loop_.start[at].formula->span : loop_.span,
                       [&] { return broadcast_shapes(shape_, start.shape()); });
    carried_.push_back({start, start.type(), start.untyped()});
  }

  [[nodiscard]] std::vector<Expr> starts() const {
    std::vector<Expr> values;
    values.reserve(carried_.size());
    for (const Carried& value : carried_) {
      values.push_back(broadcast_to(coerce(value.start, value.type), shape_));
    }
    return values;
  }

  void bind(const std::vector<Expr>& states, const Expr& round) {
    values_[round_name] = argument_of(round);
    for (std::size_t at = 0; at < loop_.start.size(); ++at) {
      values_[loop_.start[at].name] = argument_of(untyped_if(carried_[at].untyped, states[at]));
    }
  }

  void grow_shape(const Expr& value, const Syntax& formula) {
    const Shape shape =
        placed_at(formula.span, [&] { return broadcast_shapes(shape_, value.shape()); });
    has_grown_ = has_grown_ || shape != shape_;
    shape_ = shape;
  }

  // As a Python variable would, a carried value takes on the type of what it meets.
  void grow_type(Carried& carried, const Expr& state, const Expr& next) {
    const bool untyped = carried.untyped && next.untyped();
    const Type type = next.type() == carried.type
                          ? carried.type
                          : common_type({untyped_if(carried.untyped, state), next});
    has_grown_ = has_grown_ || type != carried.type || untyped != carried.untyped;
    carried.type = type;
    carried.untyped = untyped;
  }

  LoopStep one_round(const std::vector<Expr>& states, const Expr& round) {
    bind(states, round);
    evaluate_nodes([&](std::string_view name) {
      return changing_.contains(name) && in_rounds_.contains(name);
    });
    LoopStep step;
    if (loop_.until) {
      step.until = array_from(*loop_.until);
      if (step.until.type() != Type::boolean) {
        fail(loop_.until->span, fmt::format("\"until\" must be a bool, not {}", step.until.type()),
             "write a comparison, such as abs(gap) < 1e-6.");
      }
      grow_shape(step.until, *loop_.until);
    }
    for (std::size_t at = 0; at < loop_.next.size(); ++at) {
      const Syntax& formula = *loop_.next[at].formula;
      const Expr next = array_from(formula);
      grow_shape(next, formula);
      grow_type(carried_[at], states[at], next);
      step.next.push_back(placed_at(formula.span, [&] { return coerce(next, carried_[at].type); }));
    }
    if (carried_.size() > loop_.next.size()) step.next.push_back(states[loop_.next.size()] + 1);
    return step;
  }

  // The result is of no use if a type or the shape has grown.
  std::vector<Expr> single_rounds() {
    has_grown_ = false;
    return loop(count_, starts(), [&](const std::vector<Expr>& states, const Expr& round) {
      open_.open(round, states);
      const LoopStep step = one_round(states, untyped_integer(round));
      group_ = open_.close();
      return has_grown_ ? LoopStep{states} : step;
    });
  }

  // Each round of this loop does `group_` of the op's. One that is past the count, or past the
  // element's exit, changes nothing.
  std::vector<Expr> grouped_rounds() {
    std::vector<Expr> initial = starts();
    if (loop_.until) initial.push_back(truth(pool_, false));
    const ExprNode& rest = (count_ % group_).node();
    const bool is_even = rest.prim == Prim::constant && rest.immediate == 0;
    const Expr groups = apply(Prim::floor_div, {count_ + (group_ - 1), group_});
    return loop(groups, initial, [&](const std::vector<Expr>& states, const Expr& group) {
      open_.open(group, states);
      LoopStep all{states, loop_.until ? states.back() : Expr()};
      for (int member = 0; member < group_; ++member) {
        const LoopStep step = one_round(all.next, untyped_integer(group) * group_ + member);
        Expr skips = is_even || member == 0 ? truth(pool_, false)
                                            : group * group_ + member >= cast(count_, Type::i32);
        if (step.until) {
          all.next.back() = all.next.back() | step.until;
          skips = skips | all.next.back();
        }
        for (std::size_t at = 0; at < step.next.size(); ++at) {
          const Expr next = broadcast_to(step.next[at], shape_);
          all.next[at] = cast(where(skips, all.next[at], next), carried_[at].type);
        }
      }
      open_.close();
      return all;
    });
  }

  FormulaEvaluator& evaluator_;
  ExprPool& pool_;
  OpenLoops& open_;
  const Op& op_;
  const OpLoop& loop_;
  Names changing_;
  Names in_rounds_;     // what `next` and `until` need
  Names after_rounds_;  // what the results need
  std::unordered_map<std::string_view, Argument> values_;
  FormulaEvaluator::Scope scope_;
  Expr count_;
  std::vector<Carried> carried_;  // the op's, then perhaps each element's count of rounds
  Shape shape_;
  bool has_grown_ = false;
  int group_ = 1;
};

}  // namespace

Argument evaluate_loop(FormulaEvaluator& evaluator, const Op& op, const OpLoop& loop,
                       const FormulaEvaluator::Scope& parameters) {
  LoopBuilder builder(evaluator, op, loop, parameters);
  return loop.along ? builder.run_along() : builder.run();
}

}  // namespace perch
