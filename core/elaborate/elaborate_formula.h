#pragma once
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "core/base/warnings.h"
#include "core/elaborate/open_loops.h"
#include "core/elaborate/rounded_tables.h"
#include "core/elaborate/states.h"
#include "core/graph/graph.h"
#include "core/graph/op_argument.h"
#include "core/ir/value_guard.h"

namespace perch {

// Turns formulas into expressions by calling the bodies of their ops.
class FormulaEvaluator {
 public:
  // The value of a name, or nothing if the scope does not have it.
  using Scope = std::function<std::optional<Argument>(std::string_view)>;

  // `defaults` is the scope of the ops' default values.
  FormulaEvaluator(const Registry& ops, ExprPool& pool, States& states, Scope defaults,
                   bool for_chunks)
      : ops_(ops),
        pool_(pool),
        states_(states),
        defaults_(std::move(defaults)),
        for_chunks_(for_chunks) {}

  // Throws unless the formula gives an array, or an op's several results. A list is stacked.
  [[nodiscard]] Argument evaluate_value(const Syntax& formula, const Scope& scope);

  [[nodiscard]] ExprPool& pool() const { return pool_; }
  [[nodiscard]] States& states() const { return states_; }
  [[nodiscard]] Warnings& warnings() { return warnings_; }
  [[nodiscard]] RoundedTables& rounded_tables() { return rounded_tables_; }
  [[nodiscard]] OpenLoops& open_loops() { return open_loops_; }
  [[nodiscard]] bool is_for_chunks() const { return for_chunks_; }

  // Lets `known_integer` see the leaf of a number or a vector that never changes.
  void reveal(const Expr& leaf, std::size_t parameter, const void* entries);
  [[nodiscard]] std::optional<std::int64_t> known_integer(const Expr& value);
  // The parameters that an answer of `known_integer` rested on.
  [[nodiscard]] const std::set<std::size_t>& frozen() const { return frozen_; }

  // Lets `current_integer` see the values of all parameters.
  void set_parameter_data(ParameterData data) { parameter_data_ = std::move(data); }
  [[nodiscard]] std::optional<std::int64_t> current_integer(const Expr& value);
  // What its answers rested on.
  [[nodiscard]] const std::vector<ValueGuard>& value_guards() const { return value_guards_; }

 private:
  struct Revealed {
    std::size_t parameter;
    const void* entries;
    std::int64_t at = 0;
  };

  [[nodiscard]] std::optional<Revealed> revealed_entry(ExprId scalar) const;
  [[nodiscard]] Argument evaluate_formula(const Syntax& formula, const Scope& scope);
  [[nodiscard]] Argument evaluate_leaf(const Syntax& leaf, const Scope& scope);
  [[nodiscard]] Argument evaluate_call(const Syntax& syntax, std::span<Argument> items);
  [[nodiscard]] Argument evaluate_body(const Op& op, const Call& call, const Span& call_span);
  [[nodiscard]] const Argument& default_argument(const OpParameter& parameter);

  const Registry& ops_;
  ExprPool& pool_;
  States& states_;
  Scope defaults_;
  bool for_chunks_;
  std::map<std::string_view, Argument> default_arguments_;
  std::unordered_map<ExprId, Revealed> revealed_;
  std::set<std::size_t> frozen_;
  ParameterData parameter_data_;
  std::vector<ValueGuard> value_guards_;
  Warnings warnings_;
  RoundedTables rounded_tables_{warnings_};
  OpenLoops open_loops_{pool_};
};

// Throws at `span` unless `value` is one array.
void require_array(const Argument& value, const Span& span);

}  // namespace perch
