#pragma once
#include <vector>

#include "planner/chunks/chunk_positions.h"

namespace perch {

// The parts of a chunk's partial of a merged expression, all in its shape. Float sums are f64.
//   sum, prod, min, max, bin counts   the value
//   compress                          the elements kept, in a length of their own
//   mean                              count, sum
//   var, std                          count, shift, mean less the shift, variance
//   argmin, argmax                    count, extreme, its position among all rows
// `merged` is of the whole graph. `x` and `mask`, which may be missing, are the chunk's.
[[nodiscard]] std::vector<Expr> parts_of(const ExprNode& merged, const Expr& x, const Expr& mask,
                                         const CutAxis& along, const ChunkPositions& positions);
[[nodiscard]] std::size_t part_count(Statistic statistic);
[[nodiscard]] Statistic merged_statistic(const ExprNode& node);

}  // namespace perch
