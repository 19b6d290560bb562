#include "planner/arrays/planning.h"

#include <algorithm>
#include <utility>

#include "core/base/text.h"

namespace perch::planner {

Planning::Planning(TypedGraph source, const Target& target, const PlanRequest& asked)
    : request(asked),
      typed(std::move(source)),
      pool(*typed.pool),
      parameter_buffers_(typed.parameters.size(), no_buffer) {
  plan.name = typed.name;
  plan.target = target;
  plan.fast_math = typed.fast_math;
  for (std::size_t node = 0; node < typed.nodes.size(); ++node) {
    if (typed.nodes[node].live) named_nodes_.emplace(typed.nodes[node].expr.id(), node);
  }
  for (std::size_t table = 0; table < typed.parameters.size(); ++table) {
    if (!typed.parameters[table].value && typed.parameters[table].expr) {
      // Tables with one formula are one table, which goes by the name that has a pin.
      std::size_t& named =
          formula_tables_.emplace(typed.parameters[table].expr.id(), table).first->second;
      if (!pin_of(named) && pin_of(table)) named = table;
      if (pin_of(table) && pin_of(table) != pin_of(named)) {
        fail(typed.parameters[table].span,
             cat(quote(typed.parameters[table].name), " has the same entries as ",
                 quote(typed.parameters[named].name), ", so they cannot be placed apart"));
      }
    }
  }
}

SizeId Planning::size_register(ExprId formula) {
  if (const auto known = size_registers_.find(formula); known != size_registers_.end()) {
    return known->second;
  }
  const ExprNode& node = pool[formula];
  Instruction step{.prim = node.prim, .type = node.type, .immediate = node.immediate};
  for (std::size_t arg = 0; arg < node.args.size(); ++arg) {
    step.args[arg] = static_cast<Register>(size_register(node.args[arg]));
  }
  plan.sizes.push_back(step);
  plan.sample_sizes.push_back(node.sample);
  return size_registers_[formula] = static_cast<SizeId>(plan.sizes.size() - 1);
}

void Planning::read_size(ExprId formula, Instruction& step, Program& program) {
  const Type type = pool[formula].type;
  if (type == Type::i64) {
    step = {.prim = Prim::size, .immediate = static_cast<Word>(size_register(formula))};
    return;
  }
  // Sizes travel as i64, so any other type travels as its bits.
  const Type bits = is_float(type) ? unsigned_of_size(size_of(type)) : type;
  const ExprId wide =
      pool.scalar(Prim::cast, Type::i64, {pool.scalar(Prim::bitcast, bits, {formula})});
  const auto convert_last = [&](Prim prim, Type to) {
    program.push_back(step);
    step = {prim, to, {static_cast<Register>(program.size() - 1), no_register, no_register}};
  };
  read_size(wide, step, program);
  convert_last(Prim::cast, bits);
  if (bits != type) convert_last(Prim::bitcast, type);
}

BufferId Planning::add_buffer(Buffer buffer, const Shape& shape) {
  for (const Size& extent : shape) buffer.shape.push_back(size_register(extent));
  const Size count = element_count(shape);
  buffer.count = size_register(count);
  if (count.is_fixed()) buffer.fixed_bytes = count.sample() * size_of(buffer.type);
  steady.push_back(buffer.on_host());
  plan.buffers.push_back(std::move(buffer));
  shapes_.push_back(shape);
  return static_cast<BufferId>(shapes_.size() - 1);
}

BufferId Planning::add_buffer_for(ExprId id, Buffer::Origin origin, const Shape& shape) {
  const ExprNode& node = pool[id];
  Buffer buffer{.origin = origin,
                .type = node.type,
                .op = owner_name(node.owner),
                .span = owner_span(node.owner)};
  if (const std::optional<std::size_t> table = table_defined_by(id)) {
    buffer.name = typed.parameters[*table].name;
    buffer.span = typed.parameters[*table].span;
  } else if (const auto named = named_nodes_.find(id); named != named_nodes_.end()) {
    buffer.name = typed.nodes[named->second].name;
  } else {
    const std::string stem = buffer.op.empty() ? "value" : buffer.op;
    buffer.name = cat(stem, ".", generated_names_[stem]++);
  }
  return add_buffer(std::move(buffer), shape);
}

BufferId Planning::parameter_buffer(std::size_t parameter) {
  if (parameter_buffers_[parameter] < 0) {
    const TypedParameter& declared = typed.parameters[parameter];
    parameter_buffers_[parameter] = add_buffer({.name = declared.name,
                                                .origin = Buffer::Origin::parameter,
                                                .index = static_cast<std::int32_t>(parameter),
                                                .type = declared.value.type(),
                                                .changes = declared.changes,
                                                .pin = pin_of(parameter),
                                                .span = declared.span},
                                               fixed_shape(declared.value.shape()));
  }
  return parameter_buffers_[parameter];
}

bool Planning::is_dense(BufferId buffer) const {
  const Buffer& held = plan.buffers[buffer];
  const bool is_port =
      held.origin == Buffer::Origin::input || held.origin == Buffer::Origin::output;
  return !is_port || plan.ports[held.index].dense;
}

Shape Planning::strides_of(BufferId buffer) {
  if (is_dense(buffer)) return dense_strides(shapes_[buffer]);
  const std::size_t port = plan.buffers[buffer].index;
  Shape strides;
  for (std::size_t axis = 0; axis < shapes_[buffer].size(); ++axis) {
    strides.push_back(
        pool.symbol(Prim::stride, port_axis(port, axis), request.strides[port][axis]));
  }
  return strides;
}

ExprId Planning::load(BufferId buffer, ExprId address) {
  const Buffer& held = plan.buffers[buffer];
  return pool.add({.prim = Prim::load,
                   .type = held.type,
                   .args = {address},
                   .immediate = static_cast<Word>(buffer),
                   .variation = held.on_host() ? Variation::uniform : Variation::element});
}

std::optional<Placement> Planning::pin_of(std::size_t parameter) const {
  const auto asked = request.pins.find(typed.parameters[parameter].name);
  return asked != request.pins.end() ? asked->second : typed.parameters[parameter].pin;
}

bool Planning::is_literal(std::size_t parameter) const {
  const std::optional<Placement> pin = pin_of(parameter);
  return pin ? *pin == Placement::literal : typed.parameters[parameter].changes == Changes::never;
}

std::optional<std::size_t> Planning::table_defined_by(ExprId id) const {
  const auto found = formula_tables_.find(id);
  return found != formula_tables_.end() ? std::optional(found->second) : std::nullopt;
}

std::string Planning::owner_name(std::int32_t owner) const {
  return owner >= 0 ? typed.nodes[owner].name : "";
}

Span Planning::owner_span(std::int32_t owner) const {
  return owner >= 0 ? typed.nodes[owner].span : Span{};
}

bool is_late(const Size& size) {
  return !size.is_fixed() && (*size.pool())[size.id(*size.pool())].late;
}

bool is_fixed(const Shape& shape) {
  return std::all_of(shape.begin(), shape.end(), [](const Size& size) { return size.is_fixed(); });
}

bool known_same(const Size& a, const Size& b) {
  return is_late(a) || is_late(b) ? a == b : same(a, b);
}

bool is_shorter_than_warp(const Size& extent) {
  constexpr std::int64_t warp = 32;
  return !is_late(extent) && less(extent, warp);
}

}  // namespace perch::planner
