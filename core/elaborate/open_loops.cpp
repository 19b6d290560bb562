#include "core/elaborate/open_loops.h"

#include <algorithm>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/ir/walk.h"

namespace perch {
namespace {

// Whether each element of a view reads what broadcasting would give it.
bool only_broadcasts(const ExprPool& pool, const ExprNode& view) {
  const Shape& source = pool[view.args[0]].shape;
  if (view.prim != Prim::view || view.shape.size() < source.size()) return false;
  for (std::size_t axis = 0; axis < source.size(); ++axis) {
    const ExprNode& index = pool[view.args[1 + axis]];
    const std::size_t target = view.shape.size() - source.size() + axis;
    const bool is_own = index.prim == Prim::iota && index.immediate == target &&
                        index.shape == view.shape && same(source[axis], view.shape[target]);
    if (!is_own && !(index.prim == Prim::constant && same(source[axis], 1))) return false;
  }
  return true;
}

}  // namespace

void OpenLoops::open(const Expr& round, const std::vector<Expr>& states) {
  if (open_.size() == limits::loop_depth) {
    fail(fmt::format("loops lie within each other more than {} deep", limits::loop_depth));
  }
  open_.push_back({round.id()});
  for (const Expr& state : states) is_carried_[state.id()] = true;
}

int OpenLoops::close() {
  const int group = open_.back().group;
  open_.pop_back();
  return group;
}

void OpenLoops::see_call(const Op& op, const std::vector<Argument>& arguments,
                         const Argument& result) {
  if (open_.empty()) return;
  // A round is built several times over, which the count of the written calls does not show.
  if (++calls_ > limits::op_calls) {
    fail(fmt::format("the pipeline's loops come to more than {} calls of ops", limits::op_calls));
  }
  if (result.expr) check(result.expr);
  for (const Argument& item : result.items) check(item.expr);

  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const Expr& given = arguments[at].expr;
    const auto loop = std::find_if(open_.rbegin(), open_.rend(), [&](const Open& each) {
      return given && given.node().is_in_loop(each.round);
    });
    if (loop != open_.rend() && !check(given)) {
      loop->group = std::max(loop->group, op.parameters[at].shared_by);
    }
  }
}

bool OpenLoops::check(const Expr& value) {
  const auto is_settled = [&](ExprId id) {
    return !pool_[id].in_loop() || is_carried_.contains(id);
  };
  const auto is_carried = [&](ExprId id) { return pool_[id].in_loop() && is_carried_.at(id); };
  for (const ExprId id : reachable(pool_, {value.id()}, is_settled)) {
    if (is_settled(id)) continue;
    const ExprNode& node = pool_[id];
    if (is_whole_array_step(node.prim)) {
      fail("a loop cannot reduce, scan or sort what changes from round to round",
           "each element goes through its rounds by itself. Do this before or after the loop.");
    }
    if (kind_of(node.prim) == PrimKind::view && is_carried(node.args[0]) &&
        !only_broadcasts(pool_, node)) {
      fail("a loop cannot index, shift or reshape what it carries",
           "each element goes through its rounds by itself. Carry each part as its own value.");
    }
    is_carried_[id] = std::ranges::any_of(node.args, is_carried);
  }
  return is_carried(value.id());
}

}  // namespace perch
