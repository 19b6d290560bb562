#include "core/ir/window.h"

#include "core/ir/index_bounds.h"

namespace perch {
namespace {

// Whether the positions are those of the axis that is read.
bool spans_extent(const Window& window) {
  const Size& positions = window.position.shape()[window.position.node().immediate];
  return window.step == 1 && positions.id(window.extent.pool()) == window.extent.id();
}

bool may_pass_start(const Window& window) {
  return window.step < 0 || !window.low.is_fixed() || window.low.sample() < 0;
}

bool may_pass_end(const Window& window) {
  return !spans_extent(window) || !window.high.is_fixed() || window.high.sample() > 0;
}

// Whether no index lies so far out that it would pass the other end on its way back; guarded.
bool turns_once(const Window& window) {
  const bool has_bounds = spans_extent(window) || window.offset.node().is_size_formula();
  if (!has_bounds || window.step < 0 || !window.extent.node().is_size_formula()) return false;
  const Size extent(window.extent.pool(), window.extent.id());
  const Size& positions = window.position.shape()[window.position.node().immediate];
  const Size past_end = (positions - 1) * window.step + window.high - (extent - 1);
  const Size room = extent - maximum(window.low * -1, past_end);
  return may_specialize(room) && less(0, room);
}

// Rises and falls again within each period.
Expr folded(const Expr& index, const Expr& period, const Expr& last) {
  const Expr phase = index % period;
  return minimum(phase, last - phase);
}

}  // namespace

std::string_view name_of(Border border) {
  constexpr std::string_view names[] = {"inside", "nearest", "reflect", "mirror", "wrap"};
  return names[static_cast<std::size_t>(border)];
}

Expr make_window(const Window& parts, Type type) {
  ExprPool& pool = parts.position.pool();
  return {pool, pool.add({Prim::window,
                          type,
                          {parts.position.id(), parts.offset.id(), parts.extent.id(),
                           parts.low.id(pool), parts.high.id(pool)},
                          to_word(parts.step) << 8U | to_word(parts.border),
                          broadcast_shapes(parts.position.shape(), parts.offset.shape())})};
}

Window parts_of_window(ExprPool& pool, const ExprNode& node) {
  return {.position = {pool, node.args[0]},
          .step = from_word<std::int64_t>(node.immediate) >> 8,
          .offset = {pool, node.args[1]},
          .low = {pool, node.args[3]},
          .high = {pool, node.args[4]},
          .extent = {pool, node.args[2]},
          .border = from_word<Border>(node.immediate)};
}

Expr as_window(const Expr& index, const Size& extent, Border border, Type type) {
  ExprPool& pool = index.pool();
  const ExprNode& node = index.node();
  if (node.prim == Prim::mod && node.args[1] == extent.id(pool)) {
    return as_window({pool, node.args[0]}, extent, Border::wrap, type);
  }
  std::optional<Window> window = bound_index(index, extent);
  if (!window) return {};
  window->border = may_pass_start(*window) || may_pass_end(*window) ? border : Border::inside;
  const bool is_position = window->border == Border::inside && node.prim == Prim::iota;
  const Expr made = is_position ? index : make_window(*window, type);
  // An operand that only stretched the index is not among the window's.
  return sample_of(made.shape()) == sample_of(index.shape()) ? made : Expr();
}

Expr within(const Expr& index, const Expr& extent, Border border) {
  switch (border) {
    case Border::inside: break;
    case Border::nearest: return minimum(maximum(index, 0), maximum(extent - 1, 0));
    case Border::reflect: return folded(index, 2 * extent, 2 * extent - 1);
    case Border::mirror: return folded(index, 2 * extent - 2, 2 * extent - 2);
    case Border::wrap: return index % extent;
  }
  return index;
}

Expr index_of(const Window& window, const Expr& position, const Expr& offset, const Expr& extent) {
  Expr index = position * window.step + offset;
  if (window.border == Border::inside) return index;
  if (window.border == Border::nearest) {
    if (may_pass_start(window)) index = maximum(index, 0);
    return may_pass_end(window) ? minimum(index, maximum(extent - 1, 0)) : index;
  }
  // What follows needs no division.
  if (!turns_once(window)) return within(index, extent, window.border);
  if (window.border == Border::wrap) {
    if (may_pass_start(window)) index = where(index < 0, index + extent, index);
    return may_pass_end(window) ? where(index < extent, index, index - extent) : index;
  }
  const std::int64_t repeats = window.border == Border::reflect ? 1 : 0;
  if (may_pass_start(window)) index = maximum(index, -repeats - index);
  return may_pass_end(window) ? minimum(index, (2 * extent - (2 - repeats)) - index) : index;
}

}  // namespace perch
