#include "planner/arrays/storage.h"

#include <utility>

#include "core/base/text.h"

namespace perch::planner {

Storage::Storage(const Problem& problem)
    : problem_(&problem), parameter_buffers_(problem.typed.parameters.size(), no_buffer) {
  for (const TypedInput& input : problem.typed.inputs) {
    add_port(input.name, input.span, input.expr, Buffer::Origin::input);
  }
  for (const TypedOutput& output : problem.typed.outputs) {
    add_port(output.name, output.span, output.expr, Buffer::Origin::output);
  }
}

void Storage::add_port(const std::string& name, const Span& span, const Expr& value,
                       Buffer::Origin origin) {
  const std::size_t port = ports_.size();
  const bool dense = problem_->is_dense_port(port);
  if (!dense && problem_->request.strides[port].size() != value.rank()) {
    fail(span,
         fmt::format("{} has the shape {}, but the array given for it has {} axes", quote(name),
                     sample_of(value.shape()), problem_->request.strides[port].size()));
  }
  const bool used = origin == Buffer::Origin::output || problem_->typed.inputs[port].live;
  const BufferId buffer = add({.name = name,
                               .origin = origin,
                               .index = static_cast<std::int32_t>(port),
                               .type = value.type(),
                               .op = name,
                               .span = span},
                              used ? value.shape() : Shape{0});
  ports_.push_back({.name = name, .buffer = buffer, .dense = dense, .used = used});
}

BufferId Storage::add(Buffer buffer, const Shape& shape) {
  const Size elements = element_count(shape);
  if (elements.is_fixed()) buffer.fixed_bytes = elements.sample() * size_of(buffer.type);
  const BufferId id = count();
  const bool steady = buffer.on_host();
  entries_.push_back({std::move(buffer), shape, steady});
  return id;
}

BufferId Storage::add_for(ExprId id, Buffer::Origin origin, const Shape& shape) {
  const TypedGraph& typed = problem_->typed;
  const ExprNode& node = problem_->pool[id];
  Buffer buffer{.origin = origin,
                .type = node.type,
                .op = problem_->owner_name(node.owner),
                .span = problem_->owner_span(node.owner)};
  if (const std::optional<std::size_t> table = problem_->table_defined_by(id)) {
    buffer.name = typed.parameters[*table].name;
    buffer.span = typed.parameters[*table].span;
  } else if (const std::optional<std::size_t> named = problem_->node_defined_by(id)) {
    buffer.name = typed.nodes[*named].name;
  } else {
    const std::string stem = buffer.op.empty() ? "value" : buffer.op;
    buffer.name = fmt::format("{}.{}", stem, generated_names_[stem]++);
  }
  return add(std::move(buffer), shape);
}

BufferId Storage::parameter_buffer(std::size_t parameter) {
  if (parameter_buffers_[parameter] == no_buffer) {
    const TypedParameter& declared = problem_->typed.parameters[parameter];
    parameter_buffers_[parameter] = add({.name = declared.name,
                                         .origin = Buffer::Origin::parameter,
                                         .index = static_cast<std::int32_t>(parameter),
                                         .type = declared.value.type(),
                                         .changes = declared.changes,
                                         .pin = problem_->pin_of(parameter),
                                         .span = declared.span},
                                        fixed_shape(declared.value.shape()));
  }
  return parameter_buffers_[parameter];
}

bool Storage::is_dense(BufferId id) const {
  const Buffer& held = (*this)[id];
  const bool is_port =
      held.origin == Buffer::Origin::input || held.origin == Buffer::Origin::output;
  return !is_port || ports_[held.index].dense;
}

Shape Storage::strides_of(BufferId id) const {
  if (is_dense(id)) return dense_strides(shape_of(id));
  const std::size_t port = (*this)[id].index;
  Shape strides;
  for (std::size_t axis = 0; axis < shape_of(id).size(); ++axis) {
    strides.push_back(problem_->pool.symbol(Prim::stride, port_axis(port, axis),
                                            problem_->request.strides[port][axis]));
  }
  return strides;
}

ExprId Storage::load(BufferId id, ExprId address) const {
  const Buffer& held = (*this)[id];
  return problem_->pool.add(
      {.prim = Prim::load,
       .type = held.type,
       .args = {address},
       .immediate = static_cast<Word>(id),
       .variation = held.on_host() ? Variation::uniform : Variation::element});
}

}  // namespace perch::planner
