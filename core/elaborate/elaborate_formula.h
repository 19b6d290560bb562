#pragma once
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "core/base/warnings.h"
#include "core/elaborate/wrap_check.h"
#include "core/graph/graph.h"

namespace perch {

// Turns formulas into expressions by calling the bodies of their ops.
class FormulaEvaluator {
 public:
  // The value of a name, or nothing if the scope does not have it.
  using Scope = std::function<std::optional<Argument>(std::string_view)>;

  // `defaults` is the scope of the ops' default values.
  FormulaEvaluator(const Registry& ops, ExprPool& pool, Scope defaults)
      : ops_(ops), pool_(pool), defaults_(std::move(defaults)) {}

  // Throws unless the formula gives a number, an array or a list of them.
  [[nodiscard]] Expr evaluate_array(const Syntax& formula, const Scope& scope);

  [[nodiscard]] ExprPool& pool() const { return pool_; }
  [[nodiscard]] const WrapCheck& wraps() const { return wraps_; }
  [[nodiscard]] Warnings& warnings() { return warnings_; }

  // Lets `known_integer` see the scalar leaf of a parameter that never changes.
  void reveal(const Expr& leaf, std::size_t parameter, Word value);
  [[nodiscard]] std::optional<std::int64_t> known_integer(const Expr& value);
  // The parameters that an answer of `known_integer` rested on.
  [[nodiscard]] const std::set<std::size_t>& frozen() const { return frozen_; }

 private:
  struct Revealed {
    std::size_t parameter;
    Word value;
  };

  [[nodiscard]] Argument evaluate_formula(const Syntax& formula, const Scope& scope);
  [[nodiscard]] Argument evaluate_leaf(const Syntax& leaf, const Scope& scope);
  [[nodiscard]] Expr evaluate_call(const Syntax& syntax, std::span<Argument> items);
  [[nodiscard]] Expr evaluate_body(const Op& op, const Call& call, const Span& call_span);
  [[nodiscard]] const Argument& default_argument(const OpParameter& parameter);

  const Registry& ops_;
  ExprPool& pool_;
  Scope defaults_;
  std::map<std::string_view, Argument> default_arguments_;
  std::unordered_map<ExprId, Revealed> revealed_;
  std::set<std::size_t> frozen_;
  WrapCheck wraps_;
  Warnings warnings_;
};

[[nodiscard]] inline Argument argument_of(const Expr& expr) {
  return {.kind = Argument::Kind::expr, .expr = expr};
}

}  // namespace perch
