#pragma once
#include <span>
#include <vector>

#include "core/ir/expr.h"

// A recurrence makes a round of each position on one axis. A series is the elements that differ
// only in that position, and each carries its own values from round to round. The nodes are:
//
//   loop_state(start, round)   a carried value before each round; see `is_carried_value`
//   recurrence(round, ...)     a value of every round, or a last state; see `RecurrenceParts`
//
// All have the whole shape, so what a round reads is ordinary arrays, at its own position.
namespace perch {

// What a recurrence's node holds besides its operands.
struct RecurrenceForm {
  std::size_t axis = 0;
  // If not 0, the states take their starts again after so many rounds, which are a segment.
  std::int64_t segment = 0;
  // `Recurrence::transition` has squares of this side on its diagonal, and zeros above them.
  std::size_t block = 0;

  bool operator==(const RecurrenceForm&) const = default;
};

struct Recurrence : RecurrenceForm {
  Shape shape;
  std::vector<Expr> states{};
  std::vector<Expr> next{};    // for each state; elementwise in the states
  std::vector<Expr> values{};  // what is wanted of every round; likewise
  // If `next` is one matrix times the f64 states, plus what does not depend on them: that matrix.
  // The code that `in_segments` makes grows with its entries, so it should have few.
  Expr transition{};

  // Adds a state, which starts as the element of `start` at the first position.
  Expr add_state(const Expr& start);
  [[nodiscard]] Expr start_of(std::size_t state) const;
  // The same rounds from other starts.
  [[nodiscard]] Recurrence restarted(const std::vector<Expr>& starts) const;

  // One of `values`, as an array that other work can read.
  [[nodiscard]] Expr result(std::size_t value) const;
  // A state after each segment, or after all rounds. The axis has a position for each of those.
  [[nodiscard]] Expr ends(std::size_t state) const;
  // The same after the segment that holds `position`, so that the axis has one position.
  [[nodiscard]] Expr end_after(std::size_t state, const Arg& position) const;
  // After all rounds, of which there may be none. The axis has one position.
  [[nodiscard]] Expr final_state(std::size_t state) const;
};

// The same results, if it has a `transition` and few series, from segments that run side by side.
// Each runs from a zero state; powers of the matrix combine their ends; and each runs again from
// its true start. The order depends on the shape alone.
[[nodiscard]] Recurrence in_segments(const Recurrence& whole);

// The operands of a `recurrence`.
struct RecurrenceParts : RecurrenceForm {
  std::span<const ExprId> states;
  std::span<const ExprId> next;
  ExprId value = no_expr;
  ExprId transition = no_expr;
  bool only_ends = false;  // `value` is then one of the states

  // Whether both are results of one recurrence.
  [[nodiscard]] bool has_rounds_of(const RecurrenceParts& other) const;
};

[[nodiscard]] RecurrenceParts parts_of_recurrence(const ExprNode& node);
// Whether it is the state of a recurrence, rather than of a loop.
[[nodiscard]] bool is_carried_value(const ExprPool& pool, const ExprNode& node);

// The elements of `x` at `position` on `axis`, which keeps one position.
[[nodiscard]] Expr slab(const Expr& x, std::size_t axis, const Arg& position);

}  // namespace perch
