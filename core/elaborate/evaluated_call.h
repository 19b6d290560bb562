#pragma once
#include <vector>

#include "core/elaborate/elaborate_formula.h"
#include "core/graph/op_binding.h"

namespace perch {

// A call in a formula, as its op's body sees it.
class EvaluatedCall final : public Call {
 public:
  // Gives each argument the type that its parameter declares, and holds it to its range.
  EvaluatedCall(FormulaEvaluator& evaluator, const Syntax& syntax, const BoundCall& bound,
                std::vector<Argument> arguments);

  [[nodiscard]] ExprPool& pool() const override;
  [[nodiscard]] const Argument& argument(std::string_view name) const override;
  [[nodiscard]] std::optional<std::int64_t> known_integer(const Expr& value) const override;
  [[nodiscard]] std::optional<std::int64_t> current_integer(const Expr& value) const override;
  void warn(std::string_view name, std::string message) const override;
  [[nodiscard]] bool is_positional(std::string_view name) const override;
  [[nodiscard]] bool is_for_chunks() const override { return evaluator_.is_for_chunks(); }
  [[nodiscard]] bool carries(std::string_view name) const override;
  [[nodiscard]] Expr recall(const Expr& start) const override;
  void keep(const Expr& recalled, const Expr& next) const override;

 private:
  [[nodiscard]] Error refusal(std::string_view name, std::string_view complaint,
                              std::string help) const override;
  [[nodiscard]] std::size_t item_of(std::string_view name) const;
  [[nodiscard]] const Span& span_of(std::string_view name) const;
  [[nodiscard]] std::string sentence(std::string_view name, std::string_view complaint) const;
  void give_type(const OpParameter& parameter, Type type, Argument& given) const;
  void require_range(const OpParameter& parameter, const Argument& given) const;

  FormulaEvaluator& evaluator_;
  const Syntax& syntax_;
  const BoundCall& bound_;
  std::vector<Argument> arguments_;
};

}  // namespace perch
