#include "core/ir/recurrence.h"

#include <algorithm>
#include <unordered_map>

#include "core/ir/walk.h"

namespace perch {
namespace {

// Recurrences do not nest, so all have one round. No loop has this level.
constexpr Word recurrence_level = Word{1} << 33U;

ExprId round_of_recurrences(ExprPool& pool) {
  return pool.scalar(Prim::loop_round, Type::i32, {pool.constant(Type::i32, 1)}, recurrence_level);
}

Expr recurrence_node(const Recurrence& rounds, const Expr& value, Shape shape, bool only_ends) {
  ExprPool& pool = value.pool();
  std::vector<ExprId> args{round_of_recurrences(pool)};
  for (const Expr& state : rounds.states) args.push_back(state.id());
  for (std::size_t at = 0; at < rounds.states.size(); ++at) {
    args.push_back(
        broadcast_to(cast(rounds.next[at], rounds.states[at].type()), rounds.shape).id());
  }
  args.push_back(broadcast_to(value, rounds.shape).id());
  if (rounds.transition) args.push_back(rounds.transition.id());
  const Word immediate = to_word(rounds.segment) << 32U | rounds.states.size() << 16U |
                         rounds.axis << 8U | rounds.block << 1U | to_word(only_ends);
  return {pool,
          pool.add({Prim::recurrence, value.type(), std::move(args), immediate, std::move(shape)})};
}

}  // namespace

Expr Recurrence::add_state(const Expr& start) {
  ExprPool& pool = start.pool();
  const std::vector args{broadcast_to(start, shape).id(), round_of_recurrences(pool)};
  return states.emplace_back(
      pool, pool.add({Prim::loop_state, start.type(), args, states.size(), shape}));
}

Expr Recurrence::start_of(std::size_t state) const {
  return {states[state].pool(), states[state].node().args[0]};
}

Recurrence Recurrence::restarted(const std::vector<Expr>& starts) const {
  ExprPool& pool = states[0].pool();
  Recurrence again = *this;
  again.states.clear();
  std::unordered_map<ExprId, ExprId> copies;
  for (std::size_t at = 0; at < states.size(); ++at) {
    copies[states[at].id()] = again.add_state(cast(starts[at], states[at].type())).id();
  }
  std::vector<ExprId> roots;
  for (const auto* list : {&next, &values}) {
    for (const Expr& each : *list) roots.push_back(each.id());
  }
  const std::int32_t owner = pool.owner();
  const auto is_outside = [&](ExprId id) { return !pool[id].in_loop(); };
  for (const ExprId id : reachable(pool, roots, is_outside)) {
    // An earlier recurrence may have the very same states.
    if (is_outside(id)) copies[id] = id;
    substitute(pool, {id}, copies);
  }
  pool.set_owner(owner);
  for (auto* list : {&again.next, &again.values}) {
    for (Expr& each : *list) each = {pool, copies.at(each.id())};
  }
  return again;
}

Expr Recurrence::result(std::size_t value) const {
  return recurrence_node(*this, values[value], shape, false);
}

Expr Recurrence::ends(std::size_t state) const {
  Shape all = shape;
  all[axis] = segment > 0 ? maximum(groups_of(segment, shape[axis]), 1) : 1;
  return recurrence_node(*this, states[state], all, true);
}

Expr Recurrence::end_after(std::size_t state, const Arg& position) const {
  const Expr all = ends(state);
  if (segment == 0) return all;
  const Expr wanted = apply(Prim::floor_div, {position.in(all.pool()), segment});
  return slab(all, axis, maximum(minimum(wanted, all.shape()[axis] - 1), 0));
}

Expr Recurrence::final_state(std::size_t state) const {
  const Expr last = end_after(state, shape[axis] - 1);
  return where(number(last.pool(), shape[axis]) > 0, last, slab(start_of(state), axis, 0));
}

bool RecurrenceParts::has_rounds_of(const RecurrenceParts& other) const {
  return RecurrenceForm::operator==(other) && std::ranges::equal(states, other.states) &&
         std::ranges::equal(next, other.next);
}

RecurrenceParts parts_of_recurrence(const ExprNode& node) {
  const std::size_t count = from_word<std::uint16_t>(node.immediate >> 16U);
  const std::span<const ExprId> rest = std::span(node.args).subspan(1);
  return {{.axis = from_word<std::uint8_t>(node.immediate >> 8U),
           .segment = from_word<std::int64_t>(node.immediate >> 32U),
           .block = from_word<std::uint8_t>(node.immediate) / 2U},
          rest.first(count),
          rest.subspan(count, count),
          rest[2 * count],
          rest.size() > 2 * count + 1 ? rest.back() : no_expr,
          (node.immediate & 1U) != 0};
}

bool is_carried_value(const ExprPool& pool, const ExprNode& node) {
  return node.prim == Prim::loop_state && pool[node.args[1]].immediate == recurrence_level;
}

Expr slab(const Expr& x, std::size_t axis, const Arg& position) {
  Shape shape = x.shape();
  shape[axis] = 1;
  std::vector<Expr> indices;
  indices.reserve(shape.size());
  for (std::size_t at = 0; at < shape.size(); ++at) {
    indices.push_back(at == axis ? position.in(x.pool()) : iota(x.pool(), shape, at));
  }
  return remap(x, indices, shape);
}

}  // namespace perch
