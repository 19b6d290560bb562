#include "planner/chunks/chunk_positions.h"

namespace perch {

Expr ChunkPositions::start_of(const Expr& row, const CutAxis& along) {
  return apply(Prim::floor_div, {row, along.rate.rows}) * along.rate.positions;
}

Expr ChunkPositions::count_before(const Expr& row, const CutAxis& along) const {
  const Expr end = start_of(row, along);
  return (rows_.sliced ? minimum(end, along.extent) : end) - start_of(bounds_.first, along);
}

Expr ChunkPositions::in_whole(const Shape& shape, const CutAxis& along) const {
  const Expr position = unwrapped(shape, along);
  return rows_.wraps ? position % along.rate.positions_in(rows_.padded()) : position;
}

Expr ChunkPositions::unwrapped(const Shape& shape, const CutAxis& along) const {
  return iota(bounds_.first.pool(), shape, along.axis) + start_of(bounds_.first, along);
}

Expr ChunkPositions::own_part(Expr mask, const Shape& shape, const CutAxis& along) const {
  const auto keep = [&](const Expr& is_own) { mask = mask ? mask & is_own : is_own; };
  if (has_history_) keep(unwrapped(shape, along) >= start_of(bounds_.own, along));
  if (rows_.sliced) {
    keep(iota(bounds_.end.pool(), shape, along.axis) < count_before(bounds_.end, along));
  }
  return mask;
}

}  // namespace perch
