#include "ops/support/sizes.h"

#include <unordered_map>
#include <unordered_set>

#include "core/ir/walk.h"
#include "ops/support/axes.h"

namespace perch::ops {
namespace {

// A size with one value, which neither the pool nor a kernel can see. `source` keeps it apart from
// others that happen to be equal.
ExprId hidden(ExprPool& pool, std::int64_t value, ExprId source) {
  return pool.add({.prim = Prim::bit_not,
                   .args = {pool.integer(~value)},
                   .immediate = static_cast<Word>(source),
                   .variation = Variation::shape});
}

bool is_hidden(const ExprPool& pool, const ExprNode& node) {
  return node.prim == Prim::bit_not && pool[node.args[0]].prim == Prim::constant;
}

// The present value of a number that follows from uniforms alone, as a formula of sizes.
Expr present_value(const Call& call, const Expr& number) {
  ExprPool& pool = number.pool();
  const Expr bits = is_float(number.type()) ? bitcast(cast(number, Type::f64), Type::i64) : number;
  Expr value;
  if (const std::optional<std::int64_t> known = call.known_integer(bits)) {
    value = {pool, pool.integer(*known)};
  } else if (const std::optional<std::int64_t> current = call.current_integer(bits)) {
    value = {pool, hidden(pool, *current, number.id())};
  } else {
    return {};
  }
  return cast(is_float(number.type()) ? bitcast(value, Type::f64) : value, number.type());
}

}  // namespace

std::optional<Size> current_size(const Call& call, const Expr& value) {
  if (!is_integer(value.type()) || value.rank() != 0 || !value.is_uniform()) return std::nullopt;
  if (const std::optional<Size> size = as_size(call, value)) return size;
  ExprPool& pool = value.pool();
  std::unordered_map<ExprId, ExprId> replacements;
  bool is_complete = true;
  const auto is_leaf = [&](ExprId id) {
    if (const Expr present = present_value(call, {pool, id})) {
      replacements[id] = present.id();
      return true;
    }
    is_complete = is_complete && is_elementwise(pool[id].prim);
    return !is_complete;
  };
  const std::vector<ExprId> formula = reachable(pool, {value.id()}, is_leaf);
  if (!is_complete) return std::nullopt;
  for (const ExprId id : formula) {
    const ExprNode& node = pool[id];
    if (node.is_size_formula()) replacements[id] = id;
    if (replacements.contains(id)) continue;
    std::vector<ExprId> args = node.args;
    for (ExprId& arg : args) arg = replacements.at(arg);
    replacements[id] = pool.scalar(node.prim, node.type, std::move(args));
  }
  return as_size(call, {pool, replacements.at(value.id())});
}

bool is_settable(const Size& size) {
  if (size.is_fixed()) return false;
  ExprPool& pool = *size.pool();
  std::unordered_set<ExprId> seen;
  for (std::vector<ExprId> pending{size.id(pool)}; !pending.empty();) {
    const ExprNode& node = pool[pending.back()];
    pending.pop_back();
    if (is_hidden(pool, node)) return true;
    for (const ExprId arg : node.args) {
      if (seen.insert(arg).second) pending.push_back(arg);
    }
  }
  return false;
}

}  // namespace perch::ops
