#pragma once
#include <unordered_map>
#include <vector>

#include "core/ir/recurrence.h"

namespace perch {

// A loop along an axis is written for one slice of its inputs. This gives those slices, and then
// makes a recurrence of what was built from them, by giving each array that axis again.
class Slices {
 public:
  // `along` is an axis of the inputs' broadcast shape. Throws if there is no such axis.
  Slices(ExprPool& pool, const std::vector<Expr>& inputs, std::int64_t along);

  // The position on the axis, as an i64.
  [[nodiscard]] const Expr& round() const { return round_; }
  // An input that lacks the axis is the same in every round.
  [[nodiscard]] Expr slice_of(const Expr& input) const;
  // Stand-ins for the values before a round. The starts have one shape, that of the series.
  [[nodiscard]] std::vector<Expr> states(const std::vector<Expr>& starts) const;
  // Each of `values`, for every round.
  [[nodiscard]] std::vector<Expr> results(const std::vector<Expr>& states,
                                          const std::vector<Expr>& next,
                                          const std::vector<Expr>& values);

 private:
  [[nodiscard]] Expr lift(const Expr& root);
  [[nodiscard]] ExprId lifted(ExprId id);
  [[nodiscard]] ExprId remade(ExprId id);
  [[nodiscard]] Expr as_view(const ExprNode& reshape) const;
  [[nodiscard]] Shape with_axis(Shape shape, const Size& extent) const;
  [[nodiscard]] std::size_t axis_in(const Shape& shape) const { return shape.size() - 1 - after_; }

  ExprPool& pool_;
  std::int64_t along_;
  std::size_t after_in_inputs_ = 0;  // the axes that follow it
  std::size_t after_ = 0;            // likewise, in the results
  Size length_;
  Expr round_;
  std::unordered_map<ExprId, ExprId> lifted_;
};

}  // namespace perch
