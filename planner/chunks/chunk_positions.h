#pragma once
#include "core/ir/expr.h"
#include "planner/plan/chunk_plan.h"

namespace perch {

// Where a chunk lies in the whole of each array, as expressions of its pass.
class ChunkPositions {
 public:
  ChunkPositions(const Rows& rows, const ChunkPass& pass, const ChunkBounds<Expr>& bounds)
      : rows_(rows), has_history_(pass.history > 0), bounds_(bounds) {}

  [[nodiscard]] const ChunkBounds<Expr>& bounds() const { return bounds_; }

  // The position at which `row` starts.
  [[nodiscard]] static Expr start_of(const Expr& row, const CutAxis& along);
  // How many of the chunk's positions come before `row`, and lie within the whole array.
  [[nodiscard]] Expr count_before(const Expr& row, const CutAxis& along) const;
  // Each element's position along the cut axis of the whole array.
  [[nodiscard]] Expr in_whole(const Shape& shape, const CutAxis& along) const;
  // Narrows `mask`, which may be missing, so that it leaves out what belongs to other chunks, or
  // to none.
  [[nodiscard]] Expr own_part(Expr mask, const Shape& shape, const CutAxis& along) const;

 private:
  // As `in_whole`, but it runs on past the ends of a ring.
  [[nodiscard]] Expr unwrapped(const Shape& shape, const CutAxis& along) const;

  const Rows& rows_;
  bool has_history_;
  ChunkBounds<Expr> bounds_;
};

}  // namespace perch
