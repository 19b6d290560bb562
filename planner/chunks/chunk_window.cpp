#include "planner/chunks/chunk_window.h"

#include <utility>

namespace perch {
namespace {

// In a ring, the ends of the whole array may lie anywhere in the chunk.
Expr window_in_ring(Window window, const Rows& rows, const ChunkPositions& positions,
                    const CutAxis& view, const CutAxis& source) {
  const Border border = std::exchange(window.border, Border::nearest);
  const std::int64_t gap = source.rate.positions_in(rows.padded()) - source.extent;
  if (border == Border::inside || (border == Border::wrap && gap == 0)) return make_window(window);
  const Expr start = positions.in_whole(window.position.shape(), view) * window.step;
  const Expr index = start + window.offset;
  const Expr extent = number(start.pool(), source.extent);
  const Expr moved = border == Border::wrap
                         ? where(index < 0, index - gap, where(index < extent, index, index + gap))
                         : within(index, extent, border);
  return within(window.position * window.step + (moved - start), window.extent, Border::nearest);
}

}  // namespace

Expr window_in_chunk(Window window, const Rows& rows, const ChunkPositions& positions,
                     const CutAxis& view, const CutAxis& source, const Size& held) {
  if (rows.wraps) return window_in_ring(window, rows, positions, view, source);
  // With a step, even an offset within it can pass the array's end, into a chunk's padding.
  const std::int64_t high = window.high.sample();
  const bool may_pass_end =
      high >= window.step || (view.extent - 1) * window.step + high >= source.extent;
  const bool is_fixed = window.offset.node().prim == Prim::constant;
  if (is_fixed && !may_pass_end && window.low.sample() >= 0) {
    window.border = Border::inside;
  } else if (window.border == Border::inside) {
    window.border = Border::nearest;
  }
  const bool has_padding = source.extent < source.rate.positions_in(rows.padded());
  if (has_padding && (may_pass_end || window.border > Border::nearest)) {
    window.extent = maximum(positions.count_before(positions.bounds().first + held, source), 1);
  }
  return make_window(window);
}

}  // namespace perch
