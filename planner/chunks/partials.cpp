#include "planner/chunks/partials.h"

namespace perch {
namespace {

// Turns a position among the chunk's terms, whose shape is `shape`, into one among all terms.
Expr position_in_whole(const Expr& position, const Shape& shape, std::uint8_t axes,
                       const CutAxis& along, const ChunkPositions& positions) {
  Size after = 1;  // terms for each position along the cut axis, among the reduced axes after it
  for (std::size_t axis = along.axis + 1; axis < shape.size(); ++axis) {
    if ((axes >> axis & 1U) != 0) after = after * shape[axis];
  }
  const Size run = shape[along.axis] * after;
  return apply(Prim::floor_div, {position, run}) * (after * along.extent) + position % run +
         ChunkPositions::start_of(positions.bounds().first, along) * after;
}

}  // namespace

Expr chunk_partial(const ExprNode& merged, const Expr& x, const Expr& values, const Expr& mask,
                   const CutAxis& along, const ChunkPositions& positions) {
  if (merged.prim == Prim::compress) return compress(x, mask);
  if (merged.prim == Prim::bincount) {
    const Expr bin = mask ? where(mask, x, -1) : x;
    const std::int64_t bins = merged.shape[0].sample();
    return values ? combine_bins(bin, values, combiner_of(merged), bins) : count_bins(bin, bins);
  }

  Reduction reduction = reduction_of(merged);
  const StatisticInfo::Result result = info_of(reduction.statistic).result;
  reduction.unfinished = result != StatisticInfo::Result::term;
  const Expr partial = reduce(x, reduction, mask);
  if (result != StatisticInfo::Result::position) return partial;

  const Expr word = iota(x.pool(), partial.shape(), partial.rank() - 1);
  const Expr is_position = equal(word, partial.shape().back() - 1) & (partial >= 0);
  return where(is_position, position_in_whole(partial, x.shape(), reduction.axes, along, positions),
               partial);
}

}  // namespace perch
