#pragma once
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "core/base/warnings.h"
#include "core/graph/graph.h"

namespace perch {

// Warns where a table that is f32 for want of a `type` has lost digits that the pipeline would use.
class RoundedTables {
 public:
  explicit RoundedTables(Warnings& warnings) : warnings_(warnings) {}

  // `table` must outlive this.
  void add(const Expr& entries, const Parameter& table);
  // For a table that a formula defines, whose entries were of the type `computed` before they were
  // f32.
  void add_formula(const Expr& entries, const Parameter& table, Type computed);
  void see_call(std::span<const Argument> arguments, const Expr& result);

 private:
  struct Origin {
    const Parameter* table;
    Rounding rounding;
  };

  Warnings& warnings_;
  // Of the tables' entries, and the f32 values that are made of them and of no other float data.
  std::unordered_map<ExprId, Origin> origins_;
};

// The warning for a table that is loaded later, and so is judged by the types of the inputs alone.
[[nodiscard]] std::optional<std::string> rounding_warning(const Parameter& table, Rounding rounding,
                                                          std::span<const Input> inputs);

}  // namespace perch
