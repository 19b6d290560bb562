#pragma once
#include <functional>
#include <span>
#include <vector>

#include "core/ir/expr.h"

// A loop runs for each element by itself. It is a region of the pool, made of three kinds of node:
//
//   loop_round(count)             the round, from 0; this node is the loop's identity
//   loop_state(initial, round)    a value that is carried from round to round
//   loop_result(round, ...)       the last value of one state; see `LoopParts`
//
// The region holds every node that lists the round in `ExprNode::loops`.
namespace perch {

// What one round does.
struct LoopStep {
  std::vector<Expr> next;  // for each state, from the states before the round
  Expr until{};            // a bool that ends an element's loop before this round, if there is one
};

// Runs `step(states, round)` for each i32 scalar `round` in [0, count), and gives the last states.
// `count` is one integer for the whole run. `initial` sets the states' types and, by broadcasting,
// their one shape. The step is elementwise in the states, may gather with the round, and may hold
// other loops, but no reduction of what changes with the rounds.
[[nodiscard]] std::vector<Expr> loop(
    const Expr& count, const std::vector<Expr>& initial,
    const std::function<LoopStep(const std::vector<Expr>& states, const Expr& round)>& step);

// A loop of one state, a fixed count and no exit.
[[nodiscard]] Expr fold(std::int64_t rounds, const Expr& initial,
                        const std::function<Expr(const Expr& state, const Expr& round)>& step);

// Element i is the sum of `weight(k) * x[i - k]` along `axis` for each k below `taps`, in `type`,
// by fused multiply-adds from the first tap to the last. Taps before the start of `x` are left out.
[[nodiscard]] Expr causal_filter(const Expr& x, std::size_t axis, std::int64_t taps, Type type,
                                 const std::function<Expr(const Expr& k)>& weight);

// The operands of a `loop_result`.
struct LoopParts {
  ExprId round = no_expr;
  ExprId until = no_expr;  // the constant false if there is no exit
  std::span<const ExprId> states;
  std::span<const ExprId> next;
  // Of a `causal_filter`, and otherwise empty: what a back end needs for a tuned form of the loop.
  // These are the weight and the sample, and for one element also its row and its position.
  std::span<const ExprId> filter;
  std::size_t result = 0;  // which of the states
};

[[nodiscard]] LoopParts parts_of_loop(const ExprNode& result);

// For estimates: the count of the loop with that round, or a guess where only a run knows it.
[[nodiscard]] std::int64_t trip_count(const ExprPool& pool, ExprId round);
// How often a node is computed for each element.
[[nodiscard]] double executions(const ExprPool& pool, ExprId id);

}  // namespace perch
