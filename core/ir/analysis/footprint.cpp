#include "core/ir/analysis/footprint.h"

#include "core/ir/native/native_op.h"
#include "core/ir/recurrence.h"
#include "core/ir/window.h"

namespace perch {
namespace {

// The axis of `full` that `axis` of `shape` is broadcast to, unless it is stretched there.
std::optional<Reach> along_broadcast(const Shape& shape, std::size_t axis, const Shape& full) {
  const std::size_t target = full.size() - shape.size() + axis;
  if (is_stretched(shape[axis], full[target])) return std::nullopt;
  return Reach{target};
}

std::optional<Reach> reach_of_index(ExprPool& pool, const ExprNode& index, const Shape& shape) {
  if (index.prim == Prim::iota) return along_broadcast(index.shape, index.immediate, shape);
  if (index.prim != Prim::window) return std::nullopt;
  const Window window = parts_of_window(pool, index);
  std::optional<Reach> reach = reach_of_index(pool, window.position.node(), shape);
  if (!reach) return std::nullopt;
  *reach = {reach->axis, window.step, window.low, window.high, window.border == Border::wrap};
  if (window.border == Border::reflect || window.border == Border::mirror) {
    // What passes an end comes back, as far to the other side.
    reach->high = maximum(window.high, window.low * -1);
    reach->low = reach->high * -1;
  }
  return reach;
}

}  // namespace

Footprint footprint(ExprPool& pool, const ExprNode& node, std::size_t operand) {
  const Shape& shape = pool[node.args[operand]].shape;
  Footprint reaches(shape.size());
  std::size_t kept = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::optional<Reach>& reach = reaches[axis];
    if (node.prim == Prim::reduce) {
      if ((reduction_of(node).axes >> axis & 1U) == 0) reach = Reach{kept++};
    } else if (node.prim == Prim::scan || node.prim == Prim::sort || node.prim == Prim::ranked ||
               node.prim == Prim::top) {
      if (axis + 1 < shape.size()) reach = Reach{axis};
    } else if (node.prim == Prim::callback) {
      const CallbackParts parts = parts_of_callback(node);
      const bool lines_up =
          operand >= parts.operands.size() || native_of(pool, node)->is_input[operand];
      if (lines_up && axis < parts.batch_axes) reach = Reach{axis};
    } else if (node.prim == Prim::recurrence) {
      const RecurrenceParts parts = parts_of_recurrence(node);
      if (axis != parts.axis && node.args[operand] != parts.transition) reach = Reach{axis};
    } else if (node.prim == Prim::reshape) {
      if (kept == axis && axis < node.shape.size() && shape[axis] == node.shape[axis])
        reach = Reach{kept++};
    } else if (kind_of(node.prim) == PrimKind::view && operand == 0) {
      reach = reach_of_index(pool, pool[node.args[1 + axis]], node.shape);
    } else if (!is_whole_array_step(node.prim)) {
      reach = along_broadcast(shape, axis, node.shape);
    }
  }
  return reaches;
}

}  // namespace perch
