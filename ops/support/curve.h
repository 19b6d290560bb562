#pragma once
#include "core/graph/op.h"

// What the ops that look values up have in common.
namespace perch::ops {

// Reads a table as `type`, at indices that are in range.
[[nodiscard]] Expr entry(const Expr& table, const std::vector<Expr>& indices, Type type);

// The entries that each element reads: a table of one axis, or the row that `row=` picks.
class Curve {
 public:
  // The table that the call gives for `name`, read as `type`. Throws if it is empty.
  Curve(const Call& call, std::string_view name, Type type, const Expr& row = {});

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] const Expr& table() const { return table_; }
  Expr operator[](const Arg& index) const;

 private:
  Expr table_;
  Expr row_;
  Type type_;
  std::int64_t size_ = 0;
};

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
[[nodiscard]] Cell locate(const Expr& x, const Expr& lo, const Expr& hi, std::int64_t knots,
                          Type type);

// The value within `cell`, given the entries at its ends.
[[nodiscard]] Expr blend(const Cell& cell, const Expr& lower, const Expr& upper);

}  // namespace perch::ops
