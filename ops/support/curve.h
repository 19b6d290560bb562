#pragma once
#include "core/graph/op.h"

// What the ops that look values up have in common.
namespace perch::ops {

// Reads a table as `type`, at indices that are in range.
[[nodiscard]] Expr entry(const Expr& table, const std::vector<Expr>& indices, Type type);

// The entries that each element reads: a table of one axis, or the row that `row=` picks.
class Curve {
 public:
  // The table that the call gives for `name`, read as `type`. Throws if it is known to be empty.
  Curve(const Call& call, std::string_view name, Type type, const Expr& row = {});

  // Fixed, unless only the run will tell it, as for a result of `compress`. It may then be 0.
  [[nodiscard]] const Size& length() const { return length_; }
  // The length, for an op that must know it when planning.
  [[nodiscard]] std::int64_t size() const { return fix(length_); }
  // The index of the last entry, as an i32; 0 if there is none.
  [[nodiscard]] Expr last() const;
  // Makes a run fail if the length turns out to be 0.
  void require_entries() const;
  [[nodiscard]] const Expr& table() const { return table_; }
  Expr operator[](const Arg& index) const;

 private:
  std::string name_;
  Expr table_;
  Expr row_;
  Type type_;
  Size length_;
};

// A fixed length itself; for one that only the run will tell, a guarded bound.
[[nodiscard]] std::int64_t at_most(const Size& length);

// The type in which to read `x` for comparing it with `other`: its own if both are integers, since
// those compare by value.
[[nodiscard]] Type comparable_type(const Expr& x, const Expr& other);

// Whether `table` has one axis, which is known to be empty.
[[nodiscard]] bool is_empty_curve(const Expr& table);
// Whether it is, and so is `x`, which is no fault: the result is empty too.
[[nodiscard]] bool has_nothing_to_look_up(const Expr& x, const Expr& table);

[[nodiscard]] OpParameter row_parameter();
// The call's `row`, or no expression. One of `tables` must have rows to pick from.
[[nodiscard]] Expr row_of(const Call& call, const std::vector<Expr>& tables);

// Whether each entry along the last axis is at least the one before it.
[[nodiscard]] Expr is_rising(const Expr& table);

// How many entries pass `test`, as an i32, by binary search: those that pass must come first.
[[nodiscard]] Expr count_leading(const Curve& curve, const std::function<Expr(const Expr&)>& test);

// Where a position falls among evenly spaced knots. On a knot, or past an end, `upper` is `lower`.
// A NaN position gives valid indices and a NaN fraction.
struct Cell {
  Expr lower;
  Expr upper;
  Expr fraction;
};
[[nodiscard]] Cell locate(const Expr& x, const Expr& lo, const Expr& hi, const Size& knots,
                          Type type);

// The value within `cell`, given the entries at its ends.
[[nodiscard]] Expr blend(const Cell& cell, const Expr& lower, const Expr& upper);

}  // namespace perch::ops
