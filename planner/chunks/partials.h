#pragma once
#include "planner/chunks/chunk_positions.h"

namespace perch {

// What one chunk gives towards a merged expression:
//   a statistic that is a term (min, max)   that statistic, which is one more term to the merge
//   any other statistic                     its combiner's packed partial: see `Reduction`
//   bin counts                              the counts; or the sums or maxima of `values`
//   compress                                the elements kept, in a length of their own
// `merged` is of the whole graph. `x`, and `values` and `mask`, which may be missing, are the
// chunk's.
[[nodiscard]] Expr chunk_partial(const ExprNode& merged, const Expr& x, const Expr& values,
                                 const Expr& mask, const CutAxis& along,
                                 const ChunkPositions& positions);

}  // namespace perch
