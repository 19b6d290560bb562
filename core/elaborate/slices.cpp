#include "core/elaborate/slices.h"

#include "core/base/source.h"
#include "core/base/text.h"
#include "core/ir/walk.h"

namespace perch {

Slices::Slices(ExprPool& pool, const std::vector<Expr>& inputs, std::int64_t along)
    : pool_(pool), along_(along) {
  Shape shape;
  for (const Expr& input : inputs) shape = broadcast_shapes(shape, input.shape());
  const std::int64_t rank = std::ssize(shape);
  if (along < -rank || along >= rank) {
    fail_shape(fmt::format("the loop goes along axis {}, but its inputs have the shape {}", along,
                           sample_of(shape)));
  }
  after_in_inputs_ = along < 0 ? -1 - along : rank - 1 - along;
  length_ = shape[shape.size() - 1 - after_in_inputs_];
  const Word identity = Word{1} << 32U | static_cast<Word>(pool.count());
  round_ = {pool, pool.scalar(Prim::loop_round, Type::i64, {length_.id(pool)}, identity)};
}

Expr Slices::slice_of(const Expr& input) const {
  if (input.rank() <= after_in_inputs_) return input;
  const std::size_t axis = input.rank() - 1 - after_in_inputs_;
  Shape shape = input.shape();
  shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis));
  std::vector<Expr> indices;
  indices.reserve(input.rank());
  for (std::size_t at = 0; at < shape.size(); ++at) indices.push_back(iota(pool_, shape, at));
  indices.insert(indices.begin() + static_cast<std::ptrdiff_t>(axis),
                 is_stretched(input.shape()[axis], length_) ? number(pool_, 0) : round_);
  return remap(input, indices, shape);
}

std::vector<Expr> Slices::states(const std::vector<Expr>& starts) const {
  std::vector<Expr> all;
  all.reserve(starts.size());
  for (const Expr& start : starts) {
    all.emplace_back(pool_, pool_.add({Prim::loop_state,
                                       start.type(),
                                       {start.id(), round_.id()},
                                       all.size(),
                                       start.shape()}));
  }
  return all;
}

std::vector<Expr> Slices::results(const std::vector<Expr>& states, const std::vector<Expr>& next,
                                  const std::vector<Expr>& values) {
  const Shape& series = states[0].shape();
  after_ = along_ < 0 ? after_in_inputs_ : series.size() - static_cast<std::size_t>(along_);
  const Shape shape = with_axis(series, length_);
  lifted_[round_.id()] = iota(pool_, with_axis({}, length_), 0).id();

  Recurrence rounds{{.axis = axis_in(shape)}, shape};
  for (const Expr& state : states) {
    lifted_[state.id()] = rounds.add_state(lift({pool_, state.node().args[0]})).id();
  }
  for (const Expr& each : next) rounds.next.push_back(lift(each));
  std::vector<Expr> all;
  for (const Expr& each : values) {
    rounds.values.push_back(lift(each));
    all.push_back(rounds.result(all.size()));
  }
  return all;
}

Shape Slices::with_axis(Shape shape, const Size& extent) const {
  if (shape.size() < after_) shape.insert(shape.begin(), after_ - shape.size(), 1);
  shape.insert(shape.end() - static_cast<std::ptrdiff_t>(after_), extent);
  if (shape.size() > max_rank) fail(fmt::format("an array can have at most {} axes", max_rank));
  return shape;
}

// A window must keep an iota as its position, and an inner loop its own states, so these are made
// again even where they do not change with the round.
Expr Slices::lift(const Expr& root) {
  const auto is_done = [&](ExprId id) {
    return lifted_.contains(id) || (!pool_[id].in_loop() && pool_[id].prim != Prim::window);
  };
  for (const ExprId id : reachable(pool_, {root.id()}, is_done)) {
    if (!is_done(id)) lifted_[id] = remade(id);
  }
  return {pool_, lifted(root.id())};
}

// As an operand that is broadcast.
ExprId Slices::lifted(ExprId id) {
  if (const auto found = lifted_.find(id); found != lifted_.end()) return found->second;
  const ExprNode& node = pool_[id];
  if (node.shape.size() <= after_) return id;
  const Shape shape = with_axis(node.shape, 1);
  const auto position = [&](std::size_t axis) {
    return iota(pool_, shape, axis < axis_in(shape) ? axis : axis + 1);
  };
  if (node.prim == Prim::iota) return position(node.immediate).id();
  std::vector<Expr> indices;
  indices.reserve(node.shape.size());
  for (std::size_t axis = 0; axis < node.shape.size(); ++axis) indices.push_back(position(axis));
  return remap({pool_, id}, indices, shape).id();
}

ExprId Slices::remade(ExprId id) {
  const ExprNode& old = pool_[id];
  const bool changes = old.is_in_loop(round_.id());
  if (!changes && old.shape.size() <= after_) return id;
  if (old.prim == Prim::reshape) return lift(as_view(old)).id();
  ExprNode node{old.prim, old.type, {}, old.immediate, with_axis(old.shape, changes ? length_ : 1)};
  const bool selects = kind_of(old.prim) == PrimKind::view;
  for (const ExprId arg : old.args) {
    const bool is_source = selects && node.args.empty();
    node.args.push_back(is_source && !pool_[arg].in_loop() ? arg : lifted(arg));
  }
  if (selects && node.args[0] != old.args[0]) {
    const Shape& source = pool_[node.args[0]].shape;
    node.args.insert(node.args.begin() + 1, source.size() - old.args.size(), pool_.integer(0));
    node.args.insert(node.args.end() - static_cast<std::ptrdiff_t>(after_),
                     pool_[old.args[0]].is_in_loop(round_.id())
                         ? iota(pool_, node.shape, axis_in(node.shape)).id()
                         : pool_.integer(0));
  }
  return pool_.add(std::move(node));
}

// With the axis among its own, a reshape would mix the rounds.
Expr Slices::as_view(const ExprNode& reshape) const {
  const Expr source(pool_, reshape.args[0]);
  const Shape strides = dense_strides(reshape.shape);
  Expr flat = cast(number(pool_, 0), Type::i64);
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    flat = flat + iota(pool_, reshape.shape, axis) * strides[axis];
  }
  std::vector<Expr> indices;
  for (const Size& stride : dense_strides(source.shape())) {
    indices.push_back(apply(Prim::floor_div, {flat, stride}) % source.shape()[indices.size()]);
  }
  return remap(source, indices, reshape.shape);
}

}  // namespace perch
