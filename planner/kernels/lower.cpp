#include "planner/kernels/lower.h"

#include <algorithm>
#include <utility>

#include "core/ir/loop.h"
#include "core/ir/native/native_op.h"
#include "core/ir/recurrence.h"
#include "core/ir/window.h"
#include "planner/kernels/host_values.h"

namespace perch::planner {
namespace {

// For two shapes of one count: where the fewest last axes start that also have one count.
std::pair<std::ptrdiff_t, std::ptrdiff_t> matching_axes(const Problem& problem, const Shape& a,
                                                        const Shape& b) {
  for (auto a_start = std::ssize(a), b_start = std::ssize(b) - 1; a_start > 0 && b_start > 0;) {
    const Size in_a = element_count({a.begin() + a_start, a.end()});
    const Size in_b = element_count({b.begin() + b_start, b.end()});
    const bool may_compare =
        problem.may_specialize(in_a) && problem.may_specialize(in_b) && in_a.sample() > 1;
    if (in_a == in_b || (may_compare && same(in_a, in_b))) return {a_start, b_start};
    --(in_a.sample() <= in_b.sample() ? a_start : b_start);
  }
  return {0, 0};
}

}  // namespace

Lowering::Lowering(const Problem& problem, const ArraySchedule& schedule, Drafts& drafts,
                   std::int32_t level, Index own_position)
    : problem_(problem),
      pool_(problem.pool),
      schedule_(schedule),
      drafts_(drafts),
      storage_(drafts.storage),
      level_(level),
      own_position_(std::move(own_position)) {}

ExprId Lowering::element(ExprId array, const Index& index) {
  lowered(array, index);
  while (!pending_.empty()) {
    const Key key = pending_.back();
    if (!done_.contains(key)) {
      const std::size_t waiting = pending_.size();
      pool_.set_owner(pool_[key.first].owner);
      const ExprId value = attempt(key.first, key.second);
      if (value == no_expr) {
        // The first operand goes first, so that the code reads in the order it was written.
        std::reverse(pending_.begin() + static_cast<std::ptrdiff_t>(waiting), pending_.end());
        continue;
      }
      done_[key] = value;
    }
    pending_.pop_back();
  }
  return lowered(array, index);
}

ExprId Lowering::lowered(ExprId array, const Index& index) {
  if (pool_[array].is_size_formula()) return array;
  Key key{array, index};
  if (const auto found = done_.find(key); found != done_.end()) return found->second;
  pending_.push_back(std::move(key));
  return no_expr;
}

Index Lowering::operand_index(const ExprNode& user, std::size_t position, const Index& index) {
  const Shape& shape = pool_[user.args[position]].shape;
  const std::size_t skipped = index.size() - shape.size();
  Index own(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    own[axis] = is_stretched(shape[axis], user.shape[skipped + axis]) ? pool_.integer(0)
                                                                      : index[skipped + axis];
  }
  return own;
}

ExprId Lowering::operand(const ExprNode& user, std::size_t position, const Index& index) {
  return lowered(user.args[position], operand_index(user, position, index));
}

bool Lowering::is_constant(const Index& index) const {
  return std::all_of(index.begin(), index.end(),
                     [&](ExprId id) { return pool_[id].prim == Prim::constant; });
}

BufferId Lowering::buffer_holding(ExprId array, const Index& index) {
  const ExprNode& node = pool_[array];
  const auto stored = schedule_.buffers.find(array);
  if (stored != schedule_.buffers.end() && level_ > schedule_.timings[array].level)
    return stored->second;
  if (node.prim == Prim::input) return storage_.ports()[node.immediate].buffer;
  // A host task would run such a loop again for each of its elements.
  const bool is_scalar_loop =
      node.prim == Prim::loop_result && node.shape.empty() && !node.in_loop();
  if (level_ == on_host && is_scalar_loop && !pool_[pending_.front().first].shape.empty()) {
    return buffer_on_host(array);
  }
  if (node.shape.empty() || node.prim == Prim::parameter) return no_buffer;

  const Traits& traits = schedule_.traits[array];
  if (traits.needs_device || !suits_host(problem_, traits, array)) return no_buffer;
  const bool is_table = problem_.table_defined_by(array).has_value() || is_stored(node);
  // A table of the positions themselves would cost a load, and save only a conversion.
  const bool is_position = node.prim == Prim::cast && pool_[node.args[0]].prim == Prim::iota;
  const bool computed = (is_elementwise(node.prim) && !is_position) || node.prim == Prim::gather ||
                        node.prim == Prim::loop_result;
  if (!is_table && !(computed && problem_.request.passes.hoist && !traits.grown)) return no_buffer;
  // Single entries are hoisted as scalars, unless the array is a user's, which travels whole.
  const std::optional<std::size_t> converted = parameter_converted_by(problem_, storage_, array);
  const bool whole = (converted && !problem_.is_literal(*converted)) || (is_table && traits.pin) ||
                     is_stored(node);
  if (is_constant(index) && !whole) return no_buffer;
  // A host task works its operands out as it goes, unless that would put a loop inside a loop.
  const bool nests = node.loop_level > 0 &&
                     std::ranges::any_of(index, [&](ExprId id) { return pool_[id].in_loop(); });
  if (level_ == on_host && !nests) return no_buffer;
  return buffer_on_host(array);
}

BufferId Lowering::buffer_on_host(ExprId array) {
  host_arrays.insert(array);
  if (drafts_.host_values.contains(array)) return drafts_.host_values.at(array);
  const BufferId buffer = add_host_value(problem_, drafts_, array);
  if (!storage_[buffer].pin) storage_[buffer].pin = schedule_.traits[array].pin;
  return buffer;
}

ExprId Lowering::attempt(ExprId array, const Index& index) {
  const ExprNode& node = pool_[array];
  if (const BufferId buffer = buffer_holding(array, index); buffer >= 0) return read(buffer, index);
  if (is_carried_value(pool_, node))
    return pool_.scalar(Prim::carried, node.type, {}, node.immediate);
  if (node.variation == Variation::element) owners.insert(node.owner);
  if (is_all_of_table(pool_, node)) return all_of_table(node);
  switch (node.prim) {
    case Prim::parameter: return parameter_element(node.immediate, index);
    case Prim::iota: return pool_.scalar(Prim::cast, Type::i64, {index[node.immediate]});
    case Prim::window: return through_window(node, index);
    case Prim::loop_result: return through_loop(node, index);
    case Prim::view:
    case Prim::gather: return through_view(node, index);
    case Prim::reshape: return through_reshape(array, index);
    default: return elementwise(node, index);
  }
}

ExprId Lowering::through_view(const ExprNode& view, const Index& index) {
  Index inner;
  for (std::size_t position = 1; position < view.args.size(); ++position) {
    // What a loop carries is known by its index, so broadcasting must keep even the index's type.
    const ExprNode& along = pool_[view.args[position]];
    inner.push_back(along.prim == Prim::iota && pool_[view.args[0]].in_loop()
                        ? operand_index(view, position, index)[along.immediate]
                        : operand(view, position, index));
  }
  const bool ready = std::find(inner.begin(), inner.end(), no_expr) == inner.end();
  return ready ? lowered(view.args[0], inner) : no_expr;
}

ExprId Lowering::all_of_table(const ExprNode& gather) {
  const ExprId table = behind_reshapes(pool_, gather.args[0]);
  const ExprNode& node = pool_[table];
  const bool is_on_device =
      node.prim == Prim::input || schedule_.timings[table].keep == Timing::Keep::for_all;
  const BufferId buffer = is_on_device                   ? schedule_.buffers.at(table)
                          : node.prim == Prim::parameter ? storage_.parameter_buffer(node.immediate)
                                                         : buffer_on_host(table);
  read_elsewhere.insert(buffer);
  return storage_.load(buffer, gather.args[1]);
}

ExprId Lowering::through_reshape(ExprId array, const Index& index) {
  const ExprNode& node = pool_[array];
  // A second attempt must ask for the same element, even where the pool shares no repeats.
  const auto [inner, is_new] = reshaped_.try_emplace({array, index});
  if (is_new) {
    const ExprId flat = offset(index, dense_strides(node.shape), address_type(index, node.shape));
    const Shape& source = pool_[node.args[0]].shape;
    inner->second = regrouped(index, node.shape, source);
    if (!is_constant(inner->second)) unravelled_[inner->second] = {flat, dense_strides(source)};
  }
  return lowered(node.args[0], inner->second);
}

// Axes that hold the same elements in both shapes are taken apart by themselves, which leaves small
// divisors, and often none.
Index Lowering::regrouped(const Index& index, const Shape& from, const Shape& to) {
  Index result;
  auto from_end = std::ssize(from);
  for (auto to_end = std::ssize(to); to_end > 0;) {
    auto [from_start, to_start] = matching_axes(problem_, {from.begin(), from.begin() + from_end},
                                                {to.begin(), to.begin() + to_end});
    const Index part(index.begin() + from_start, index.begin() + from_end);
    const Shape shape(from.begin() + from_start, from.begin() + from_end);
    const Index own = unravel(offset(part, dense_strides(shape), address_type(index, from)),
                              {to.begin() + to_start, to.begin() + to_end});
    result.insert(result.begin(), own.begin(), own.end());
    from_end = from_start;
    to_end = to_start;
  }
  return result;
}

ExprId Lowering::through_window(const ExprNode& node, const Index& index) {
  const Index parts = operands(node, index);
  if (parts.empty()) return no_expr;
  const Expr row = index_of(parts_of_window(pool_, node), {pool_, parts[0]}, {pool_, parts[1]},
                            {pool_, parts[2]});
  return cast(row, node.type).id();
}

ExprId Lowering::through_loop(const ExprNode& node, const Index& index) {
  Index parts = operands(node, index);
  if (parts.empty()) return no_expr;
  const LoopParts loop = parts_of_loop(node);
  if (!loop.filter.empty()) {
    // These were lowered on the way to the sample.
    const ExprNode& sample = pool_[loop.filter[1]];
    const auto row =
        std::ranges::find_if(sample.args, [&](ExprId id) { return pool_[id].in_loop(); });
    // In a chunk of a ring, the row is plain arithmetic, and the loop has no tuned form.
    if (row == sample.args.end() || pool_[*row].prim != Prim::window) {
      parts.resize(parts.size() - loop.filter.size());
    } else {
      const ExprNode& window = pool_[*row];
      const Index own = operand_index(sample, row - sample.args.begin(),
                                      operand_index(node, parts.size() - 1, index));
      parts.push_back(lowered(*row, own));
      parts.push_back(operand(window, 0, own));
    }
  }
  return pool_.scalar(node.prim, node.type, std::move(parts), node.immediate);
}

Index Lowering::operands(const ExprNode& user, const Index& index) {
  Index args;
  for (std::size_t position = 0; position < user.args.size(); ++position) {
    args.push_back(operand(user, position, index));
  }
  return std::ranges::count(args, no_expr) == 0 ? args : Index();
}

ExprId Lowering::elementwise(const ExprNode& node, const Index& index) {
  if (node.prim == Prim::select) {
    // A choice among channels is settled now, and the other branch may have no such element.
    const ExprId condition = operand(node, 0, index);
    if (condition == no_expr) return no_expr;
    if (pool_[condition].prim == Prim::constant) {
      return operand(node, pool_[condition].immediate != 0 ? 1 : 2, index);
    }
  }
  Index args = operands(node, index);
  if (args.empty()) return no_expr;
  return pool_.scalar(node.prim, node.type, std::move(args), node.immediate);
}

ExprId Lowering::parameter_element(std::size_t parameter, const Index& index) {
  const BufferId buffer = storage_.parameter_buffer(parameter);
  const Array& value = problem_.typed.parameters[parameter].value;
  if (value.size() == 0) return pool_.constant(value.type(), 0);
  if (!problem_.is_literal(parameter) || !is_constant(index)) return read(buffer, index);
  literals.insert(parameter);
  drafts_.frozen.insert(parameter);
  const auto at = from_word<std::int64_t>(pool_[address(buffer, index)].immediate);
  return pool_.constant(value.type(), load_word(value.view().data, value.type(), at));
}

ExprId Lowering::read(BufferId buffer, const Index& index) {
  if (index.size() < own_position_.size() ||
      !std::equal(own_position_.begin(), own_position_.end(), index.begin())) {
    read_elsewhere.insert(buffer);
  }
  return storage_.load(buffer, address(buffer, index));
}

ExprId Lowering::offset(const Index& index, const Shape& strides, Type type) {
  // Reshaping a dense array needs no division: its flat position is the one that was unravelled.
  if (const auto flat = unravelled_.find(index); flat != unravelled_.end()) {
    const Shape& dense = flat->second.second;
    if (std::equal(dense.begin(), dense.end(), strides.begin(), known_same)) {
      return pool_.scalar(Prim::cast, type, {flat->second.first});
    }
  }
  ExprId sum = pool_.constant(type, 0);
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    const ExprId position = pool_.scalar(Prim::cast, type, {index[axis]});
    const ExprId stride = pool_.scalar(Prim::cast, type, {strides[axis].id(pool_)});
    sum = pool_.scalar(Prim::add, type, {sum, pool_.scalar(Prim::mul, type, {position, stride})});
  }
  return sum;
}

// Lookups keep their 32 bits where the array is small enough.
Type Lowering::address_type(const Index& index, const Shape& shape) const {
  const bool small = is_fixed(shape) && element_count(shape).sample() <= highest_of(Type::i32);
  const bool looked_up = std::any_of(index.begin(), index.end(), [&](ExprId id) {
    return pool_[id].type != Type::i64 && pool_[id].prim != Prim::constant;
  });
  return small && looked_up ? Type::i32 : Type::i64;
}

ExprId Lowering::address(BufferId buffer, const Index& index) {
  return offset(
      index, storage_.strides_of(buffer),
      storage_.is_dense(buffer) ? address_type(index, storage_.shape_of(buffer)) : Type::i64);
}

Index Lowering::unravel(ExprId flat, const Shape& shape) {
  const Shape strides = dense_strides(shape);
  const Type type = pool_[flat].type;
  const auto divide = [&](Prim prim, ExprId value, const Size& by) {
    return pool_.scalar(prim, type, {value, pool_.scalar(Prim::cast, type, {by.id(pool_)})});
  };
  Index index;
  bool outermost = true;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis].is(1)) {
      index.push_back(pool_.integer(0));
      continue;
    }
    const ExprId above = divide(Prim::floor_div, flat, strides[axis]);
    index.push_back(std::exchange(outermost, false) ? above
                                                    : divide(Prim::mod, above, shape[axis]));
  }
  if (!is_constant(index)) unravelled_[index] = {flat, strides};
  return index;
}

}  // namespace perch::planner
