#include "core/elaborate/rounded_tables.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/base/types/types.h"
#include "core/language/syntax_walk.h"

namespace perch {
namespace {

void collect_typed_arrays(std::span<const Argument> arguments, std::vector<Expr>& arrays) {
  for (const Argument& argument : arguments) {
    if (argument.kind == Argument::Kind::expr && !argument.expr.untyped())
      arrays.push_back(argument.expr);
    collect_typed_arrays(argument.items, arrays);
  }
}

// Whether data of this type are fine enough to show the loss.
bool shows(Rounding rounding, Type data) {
  const bool is_wide_integer = !is_float(data) && size_of(data) >= 4;
  return (data == Type::f64 && rounding != Rounding::none) ||
         (is_wide_integer && rounding == Rounding::units);
}

std::string rounding_text(const Parameter& table, Rounding rounding) {
  return fmt::format(
      R"(table {} has no type, so it is f32, which {}; give it type = "f64", or "f32" to accept that)",
      quote(table.name),
      rounding == Rounding::written ? "changes its large numbers"
                                    : "has fewer digits than the data that it meets");
}

}  // namespace

void RoundedTables::add(const Expr& entries, const Parameter& table) {
  if (table.rounding == Rounding::written) {
    warnings_.add(table.span, rounding_text(table, table.rounding));
  } else if (table.rounding != Rounding::none) {
    origins_.emplace(entries.id(), Origin{&table, table.rounding});
  }
}

// The entries are not known until a run, so the formula's numbers stand for their size.
void RoundedTables::add_formula(const Expr& entries, const Parameter& table, Type computed) {
  if (!table.is_f32_by_default || computed == Type::f32) return;
  Rounding rounding = computed == Type::f64 ? Rounding::fraction : Rounding::none;
  walk_tree(*table.formula, [&](const Syntax& part) {
    if (std::max(std::abs(part.real), std::abs(static_cast<double>(part.integer))) >=
        f32_whole_from)
      rounding = Rounding::units;
  });
  if (rounding != Rounding::none) origins_.emplace(entries.id(), Origin{&table, rounding});
}

void RoundedTables::see_call(std::span<const Argument> arguments, const Expr& result) {
  if (origins_.empty() || !result) return;
  std::vector<Expr> arrays;
  collect_typed_arrays(arguments, arrays);
  const bool has_float_data = std::ranges::any_of(arrays, [&](const Expr& array) {
    return is_float(array.type()) && !array.is_uniform() && !origins_.contains(array.id());
  });
  for (const Expr& array : arrays) {
    const auto found = origins_.find(array.id());
    if (found == origins_.end()) continue;
    const Origin origin = found->second;
    const auto shows_loss = [&](const Expr& other) { return shows(origin.rounding, other.type()); };
    const bool is_widened = arrays.size() == 1 && array.is_uniform() && result.type() == Type::f64;
    if (is_widened || std::ranges::any_of(arrays, shows_loss)) {
      warnings_.add(origin.table->span, rounding_text(*origin.table, origin.rounding));
    } else if (result.type() == Type::f32 && !has_float_data) {
      origins_.emplace(result.id(), origin);
    }
  }
}

std::optional<std::string> rounding_warning(const Parameter& table, Rounding rounding,
                                            std::span<const Input> inputs) {
  const auto shows_loss = [&](const Input& input) { return shows(rounding, input.type); };
  if (rounding != Rounding::written && std::ranges::none_of(inputs, shows_loss))
    return std::nullopt;
  return rounding_text(table, rounding);
}

}  // namespace perch
