#include "core/ir/expr_pool.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/ir/scalar/evaluate.h"

namespace perch {
namespace {

std::size_t hash_of(const ExprNode& node) {
  std::size_t hash =
      static_cast<std::size_t>(node.prim) << 8U | static_cast<std::size_t>(node.type);
  const auto mix = [&](std::size_t part) {
    hash = (hash ^ part) * 0x9E3779B97F4A7C15U + (hash >> 29U);
  };
  mix(node.immediate);
  for (const ExprId arg : node.args) mix(arg);
  return hash;
}

bool identical(const ExprNode& a, const ExprNode& b) {
  return a.prim == b.prim && a.type == b.type && a.immediate == b.immediate && a.args == b.args &&
         a.shape == b.shape;
}

Variation least_variation(Prim prim) {
  if (prim == Prim::call || prim == Prim::any_index) return Variation::element;
  if (is_elementwise(prim) || prim == Prim::constant) return Variation::constant;
  if (kind_of(prim) == PrimKind::size) return Variation::shape;
  if (prim == Prim::carried) return Variation::element;
  return prim == Prim::input || prim == Prim::coordinate ? Variation::element : Variation::uniform;
}

std::optional<double> constant_number(const ExprNode& node) {
  if (node.prim != Prim::constant) return std::nullopt;
  return from_word<double>(convert(node.immediate, node.type, Type::f64));
}

}  // namespace

void ExprPool::derive(ExprNode& node) const {
  node.variation = std::max(node.variation, least_variation(node.prim));
  node.loops.clear();
  node.loop_level = 0;
  node.late = node.prim == Prim::length;
  node.owner = owner_;
  for (const ExprId arg : node.args) {
    node.variation = std::max(node.variation, nodes_[arg].variation);
    node.late = node.late || nodes_[arg].late;
    node.loop_level = std::max(node.loop_level, nodes_[arg].loop_level);
    for (const ExprId round : nodes_[arg].loops) {
      if (!node.is_in_loop(round)) node.loops.push_back(round);
    }
  }
  if (node.prim == Prim::loop_round) node.loops.push_back(count());
  if (node.prim == Prim::loop_result || node.prim == Prim::recurrence) {
    std::erase(node.loops, node.args[0]);
    node.loop_level =
        std::max(node.loop_level, from_word<std::int32_t>(nodes_[node.args[0]].immediate));
  }
  if (node.prim == Prim::constant) node.sample = node.immediate;
  if (is_elementwise(node.prim) && node.is_size_formula()) {
    const ExprNode& last = nodes_[node.args.back()];
    node.sample = evaluate(node.prim, node.type, last.type, nodes_[node.args[0]].sample,
                           nodes_[node.args[node.args.size() / 2]].sample, last.sample);
  }
}

// Keeps index arithmetic in one form, so that equal addresses get one id.
ExprId ExprPool::simplified_integer(const ExprNode& node) {
  const ExprId a = node.args[0];
  const ExprId b = node.args[1];
  const bool scalar = node.shape.empty();
  const bool commutes = node.prim == Prim::add || node.prim == Prim::mul;
  if (commutes && nodes_[a].prim == Prim::constant) {
    return add({node.prim, node.type, {b, a}, 0, node.shape});
  }
  if (node.prim == Prim::sub && a == b && scalar) return constant(node.type, 0);
  if (node.prim == Prim::add && scalar) {
    const ExprNode& term = nodes_[b];
    if (term.prim == Prim::sub && term.args[1] == a) return term.args[0];
    if (term.prim == Prim::neg) return add({Prim::sub, node.type, {a, term.args[0]}});
  }
  if (nodes_[b].prim != Prim::constant) return no_expr;

  const Word value = nodes_[b].immediate;
  if (node.prim == Prim::sub) {
    const ExprId negated = constant(node.type, evaluate(Prim::neg, node.type, node.type, value));
    return add({Prim::add, node.type, {a, negated}, 0, node.shape});
  }
  if (node.prim == Prim::add && value == 0) return a;
  if ((node.prim == Prim::mul || node.prim == Prim::floor_div) && value == 1) return a;
  if (node.prim == Prim::mul && value == 0 && scalar) return b;
  const ExprNode& inner = nodes_[a];
  if (commutes && inner.prim == node.prim && nodes_[inner.args[1]].prim == Prim::constant) {
    const ExprId merged = this->scalar(node.prim, node.type, {inner.args[1], b});
    return add({node.prim, node.type, {inner.args[0], merged}, 0, node.shape});
  }
  return no_expr;
}

// Only rewrites that keep every bit.
ExprId ExprPool::simplified_float(const ExprNode& node) {
  const ExprId a = node.args[0];
  const std::optional<double> value = constant_number(nodes_[node.args[1]]);
  if (!value) return no_expr;
  if (node.prim == Prim::mul && *value == 1) return a;
  if (node.prim == Prim::sub && nodes_[node.args[1]].immediate == 0) return a;
  int exponent = 0;
  if (node.prim == Prim::div && std::frexp(*value, &exponent) == 0.5 && std::abs(exponent) < 120) {
    const ExprId inverse = constant(node.type, convert(to_word(1 / *value), Type::f64, node.type));
    return add({Prim::mul, node.type, {a, inverse}, 0, node.shape});
  }
  return no_expr;
}

ExprId ExprPool::simplified(const ExprNode& node) {
  if (node.variation == Variation::constant && node.shape.empty()) {
    return constant(node.type, node.sample);
  }
  const ExprNode& first = nodes_[node.args[0]];
  if (node.prim == Prim::cast || node.prim == Prim::bitcast) {
    if (first.type == node.type) return node.args[0];
    const bool widened = first.prim == Prim::cast && is_integer(node.type) &&
                         is_integer(first.type) && size_of(first.type) >= size_of(node.type);
    return widened && nodes_[first.args[0]].type == node.type ? first.args[0] : no_expr;
  }
  if (node.prim == Prim::select && first.prim == Prim::constant) {
    const ExprId chosen = node.args[first.immediate != 0 ? 1 : 2];
    return nodes_[chosen].shape == node.shape ? chosen : no_expr;
  }
  if (node.args.size() != 2 || node.type == Type::boolean) return no_expr;
  return is_integer(node.type) ? simplified_integer(node) : simplified_float(node);
}

ExprId ExprPool::add(ExprNode node) {
  derive(node);
  const bool elementwise = is_elementwise(node.prim);
  if (elementwise && node.prim != Prim::call) {
    if (const ExprId simpler = simplified(node); simpler != no_expr) return simpler;
  }
  // Sizes and addresses are bookkeeping rather than the user's work, so they are always shared.
  if (share_repeats_ || !elementwise || node.is_size_formula() || node.type == Type::i64) {
    const std::size_t hash = hash_of(node);
    for (auto [at, end] = by_hash_.equal_range(hash); at != end; ++at) {
      if (identical(nodes_[at->second], node)) return at->second;
    }
    by_hash_.emplace(hash, count());
  }
  const ExprId id = count();
  nodes_.push_back(std::move(node));
  return id;
}

ExprId ExprPool::scalar(Prim prim, Type type, std::vector<ExprId> args, Word immediate) {
  return add({prim, type, std::move(args), immediate});
}

ExprId ExprPool::constant(Type type, Word bits) { return scalar(Prim::constant, type, {}, bits); }

ExprId ExprPool::integer(std::int64_t value) { return constant(Type::i64, to_word(value)); }

Size ExprPool::symbol(Prim prim, Word immediate, std::int64_t sample) {
  return {*this, add({.prim = prim, .immediate = immediate, .sample = to_word(sample)})};
}

std::size_t ExprPool::add_native(const std::shared_ptr<const NativeOp>& op) {
  if (std::ranges::count(natives_, op) == 0) natives_.push_back(op);
  return std::ranges::find(natives_, op) - natives_.begin();
}

void ExprPool::guard(ExprId condition) {
  if (nodes_[condition].prim != Prim::constant && guarded_.insert(condition).second) {
    guards_.push_back(condition);
  }
}

void ExprPool::require(ExprId condition, std::string message) {
  requirements_.push_back({condition, std::move(message), owner_});
}

}  // namespace perch
