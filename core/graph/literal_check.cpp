#include "core/graph/literal_check.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/base/warnings.h"
#include "core/graph/op_nodes.h"
#include "core/language/syntax_walk.h"

namespace perch {
namespace {

// What Python makes of integer literals. It is exact up to 2^64, and near enough beyond.
using Unbounded = std::optional<long double>;

// These ops wrap without harm, if the result that is finally used fits.
Unbounded unbounded_result(const Syntax& syntax, std::span<const Unbounded> items) {
  if (syntax.kind == Syntax::Kind::integer) return syntax.integer;
  if (syntax.kind == Syntax::Kind::large_integer) return static_cast<std::uint64_t>(syntax.integer);
  if (syntax.kind != Syntax::Kind::call || !syntax.keywords.empty() || items.empty()) return {};
  const Unbounded a = items.front();
  const Unbounded b = items.back();
  if (!a || !b) return {};
  if (syntax.text == "negative") return -*a;
  if (items.size() != 2) return {};
  if (syntax.text == "add") return *a + *b;
  if (syntax.text == "subtract") return *a - *b;
  if (syntax.text == "multiply") return *a * *b;
  if (*b < 0) return {};
  if (syntax.text == "power" || syntax.text == "pow") return std::pow(*a, *b);
  if (syntax.text == "left_shift") return *a == 0 ? 0 : *a * std::exp2(*b);
  return {};
}

void require_in_range(const Syntax& syntax, Unbounded value, long double end = 0x1p64L) {
  if (!value || (*value >= -0x1p63L && *value < end)) return;
  fail(syntax.span, "this integer does not fit i64",
       *value > 0 && *value < 0x1p64L
           ? "write it with a float, as in 2.0 ** 63, or cast it with u64(...)."
           : "write it with a float, as in 1e20 or 2.0 ** 64.");
}

std::string negative_lookup(const Syntax& index) {
  return warning_at(
      index.span,
      "a lookup clamps, so a negative index gives the first entry; to count from the end, "
      "write x[..., -1] or x[-1, ...]");
}

bool is_lookup(const Syntax& syntax) {
  if (syntax.kind != Syntax::Kind::call || syntax.text != "subscript" || syntax.items.size() != 2) {
    return false;
  }
  const std::vector<SyntaxPtr>& key = syntax.items[1]->items;
  return syntax.items[1]->kind == Syntax::Kind::list &&
         std::none_of(key.begin(), key.end(), [](const SyntaxPtr& item) {
           return item->kind == Syntax::Kind::slice || item->kind == Syntax::Kind::ellipsis ||
                  item->kind == Syntax::Kind::none;
         });
}

// Also of a list that holds one, as in `t[[0, -1]]`.
bool is_negative_literal(const Syntax& syntax) {
  if (syntax.kind == Syntax::Kind::integer) return syntax.integer < 0;
  if (syntax.kind == Syntax::Kind::list) {
    return std::ranges::any_of(syntax.items,
                               [](const SyntaxPtr& item) { return is_negative_literal(*item); });
  }
  return syntax.kind == Syntax::Kind::call && syntax.text == "negative" &&
         syntax.items.size() == 1 && syntax.items[0]->integer > 0;
}

void check_literals_of(const Syntax* formula, const std::function<void(std::string_view)>& warn) {
  if (formula == nullptr) return;
  const auto visit = [&](const Syntax& syntax, std::span<Unbounded> items) {
    const Unbounded result = unbounded_result(syntax, items);
    for (std::size_t at = 0; at < items.size() && !result; ++at) {
      // `x * 2 ** 63` would wrap for any u64 above 1. A hash's factor is written out.
      const Syntax& item = *syntax.items[at];
      const bool is_scale = syntax.text == "multiply" && item.kind == Syntax::Kind::call;
      require_in_range(item, items[at], is_scale ? 0x1p63L : 0x1p64L);
    }
    if (warn && is_lookup(syntax)) {
      for (const SyntaxPtr& index : syntax.items[1]->items) {
        if (is_negative_literal(*index)) warn(negative_lookup(*index));
      }
    }
    return result;
  };
  require_in_range(*formula, fold_tree<Unbounded>(*formula, visit));
}

}  // namespace

void check_literals(const Graph& graph, const std::function<void(std::string_view)>& warn) {
  for (const Node& node : graph.nodes) {
    check_literals_of(node.formula.get(), warn);
    check_literals_of(node.next.get(), warn);
  }
  for (const Parameter& table : graph.parameters) check_literals_of(table.formula.get(), warn);
  for (const auto& [name, op] : graph.ops->all()) {
    for (const Syntax* formula : formulas_of(op)) check_literals_of(formula, warn);
  }
}

}  // namespace perch
