#include "runtime/ports/ports.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/graph/parameter_value.h"
#include "runtime/ports/overlap.h"
#include "runtime/ports/staging.h"

namespace perch {

Ports::Ports(const SharedState& shared, const ParameterSet& parameters)
    : shared_(shared), parameters_(parameters), given_outputs_(shared.graph.outputs.size()) {}

Ports::Ports(const Ports& other, const ParameterSet& parameters)
    : Ports(other.shared_, parameters) {
  bindings_ = other.bindings_;
}

InputId Ports::input_named(std::string_view name, InputId likely) const {
  const std::vector<Input>& inputs = shared_.graph.inputs;
  if (likely < inputs.size() && inputs[likely].name == name) return likely;
  for (InputId id = 0; id < inputs.size(); ++id) {
    if (inputs[id].name == name) return id;
  }
  if (const auto slot = parameters_.find(name)) return inputs.size() + *slot;
  return choose("input", name, names_of(inputs));
}

std::size_t Ports::output_named(std::string_view name, std::size_t likely) const {
  const std::vector<Output>& outputs = shared_.graph.outputs;
  if (likely < outputs.size() && outputs[likely].name == name) return likely;
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    if (outputs[output].name == name) return output;
  }
  return choose("output", name, names_of(outputs));
}

Label Ports::label_of_input(InputId id) const {
  const std::vector<Input>& inputs = shared_.graph.inputs;
  if (id < inputs.size()) return {"input", inputs[id].name};
  const Parameter& parameter = parameters_[id - inputs.size()];
  return {parameter.is_table ? "table" : "uniform", parameter.name};
}

Label Ports::label_of_port(std::size_t port) const {
  if (port < inputs_.size()) return label_of_input(inputs_[port]);
  return {"output", shared_.graph.outputs[port - inputs_.size()].name};
}

View Ports::kernel_layout(const View& array) const {
  View layout = array;
  if (array.is_dense() || needs_staging(shared_.device, array)) layout.strides = {};
  return layout;
}

View Ports::layout_of(InputId id, const View& array) const {
  const Label label = label_of_input(id);
  check_layout(label, array);
  View expected = kernel_layout(array);
  const std::vector<Input>& inputs = shared_.graph.inputs;
  if (id < inputs.size()) {
    expected.type = inputs[id].type;
  } else {
    const Parameter& parameter = parameters_[id - inputs.size()];
    if (!parameter.untyped) expected.type = stored_type(parameter);
    if (!parameter.is_table) expected.shape = parameter.value.shape();
  }
  check_matches(label, array, expected);
  return expected;
}

void Ports::bind(std::string_view name, const View& array) {
  const InputId id = input_named(name);
  static_cast<void>(layout_of(id, array));
  check_address(label_of_input(id), array, shared_.device);
  Binding binding{id, array};
  if (array.memory == Memory::host) {
    binding.copy = resident_copy(shared_.device, array);
    binding.view = binding.copy.view();
  }
  unbind(name);
  bindings_.push_back(std::move(binding));
}

void Ports::unbind(std::string_view name) {
  const InputId id = input_named(name);
  std::erase_if(bindings_, [&](const Binding& binding) { return binding.id == id; });
}

bool Ports::is_bound(InputId id) const {
  return std::any_of(bindings_.begin(), bindings_.end(),
                     [&](const Binding& binding) { return binding.id == id; });
}

void Ports::gather(NamedViews inputs) {
  given_.clear();
  has_device_input_ = false;
  const auto add = [&](InputId id, const View& array, bool is_callers) {
    if (id < shared_.live.inputs.size() && !shared_.live.inputs[id]) return true;
    auto place = given_.end();
    while (place != given_.begin() && place[-1].id > id) --place;
    if (place != given_.begin() && place[-1].id == id) return false;
    given_.insert(place, {id, &array});
    has_device_input_ = has_device_input_ || (is_callers && array.memory == Memory::device);
    return true;
  };
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    const InputId id = input_named(inputs[at].name, at);
    if (!add(id, inputs[at].view, true)) {
      fail(fmt::format("{} is given twice", label_of_input(id).text()));
    }
  }
  for (const Binding& binding : bindings_) add(binding.id, binding.view, !binding.copy);
}

void Ports::require_needed_inputs() const {
  auto next = given_.begin();
  for (InputId id = 0; id < shared_.live.inputs.size(); ++id) {
    if (!shared_.live.inputs[id]) continue;
    if (next == given_.end() || (next++)->id != id) {
      fail(shared_.graph.inputs[id].span,
           fmt::format("{} is not given", label_of_input(id).text()));
    }
  }
}

bool Ports::only_moved(std::size_t port, const View& array) {
  View& last = arrays_[port];
  if (last.shape != array.shape || last.strides != array.strides || last.type != array.type ||
      last.memory != array.memory || last.writable != array.writable) {
    return false;
  }
  if (last.data != array.data) {
    last.data = array.data;
    unchecked_[port] = true;
  }
  return true;
}

void Ports::take_inputs(NamedViews inputs) {
  gather(inputs);
  const std::size_t count = given_.size();
  bool same = inputs_valid_ && count == inputs_.size();
  for (std::size_t port = 0; same && port < count; ++port) {
    same = given_[port].id == inputs_[port] && only_moved(port, *given_[port].array);
  }
  if (same) return;

  inputs_valid_ = outputs_valid_ = false;
  ++inputs_version_;
  require_needed_inputs();
  inputs_.resize(count);
  arrays_.resize(count + given_outputs_.size());
  layouts_.resize(arrays_.size());
  unchecked_.assign(arrays_.size(), true);
  for (std::size_t port = 0; port < count; ++port) {
    inputs_[port] = given_[port].id;
    arrays_[port] = *given_[port].array;
    layouts_[port] = layout_of(inputs_[port], arrays_[port]);
  }
  inputs_valid_ = true;
}

void Ports::take_outputs(NamedViews outputs, std::span<const View> expected) {
  const std::size_t first = inputs_.size();
  std::fill(given_outputs_.begin(), given_outputs_.end(), nullptr);
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    const std::size_t output = output_named(outputs[at].name, at);
    if (given_outputs_[output] != nullptr) {
      fail(fmt::format("{} is given twice", label_of_port(first + output).text()));
    }
    given_outputs_[output] = &outputs[at].view;
  }
  for (std::size_t output = 0; output < given_outputs_.size(); ++output) {
    const std::size_t port = first + output;
    const Label label = label_of_port(port);
    if (given_outputs_[output] == nullptr) fail(fmt::format("{} is not given", label.text()));
    const View& array = *given_outputs_[output];
    const bool is_new = !outputs_valid_ || !only_moved(port, array);
    if (is_new) check_layout(label, array);
    check_matches(label, array, expected[output]);
    if (!is_new) continue;
    if (!array.writable) fail(fmt::format("{} is read-only", label.text()));
    if (may_overlap_itself(array)) {
      fail(fmt::format("{} overlaps itself, with the shape {} and the strides {}", label.text(),
                       array.shape, array.strides));
    }
    arrays_[port] = array;
    layouts_[port] = kernel_layout(array);
    layouts_[port].shape = expected[output].shape;
    unchecked_[port] = true;
    ++outputs_version_;
  }
  outputs_valid_ = true;
}

void Ports::check_overlap(const Plan& plan, std::size_t output, std::size_t other) const {
  if (!overlap(arrays_[output], arrays_[other])) return;
  const bool is_input = other < inputs_.size();
  if (is_input && (!plan.ports[other].used || coincide(arrays_[output], arrays_[other]))) return;
  fail(fmt::format("{} {} {}", label_of_port(output).text(),
                   is_input ? "partly overlaps" : "overlaps", label_of_port(other).text()),
       "give the output memory of its own.");
}

void Ports::check_memory(const Plan& plan, bool is_new_plan) {
  if (is_new_plan) unchecked_.assign(arrays_.size(), true);
  for (std::size_t port = 0; port < arrays_.size(); ++port) {
    if (unchecked_[port]) check_address(label_of_port(port), arrays_[port], shared_.device);
    if (port < inputs_.size()) continue;
    for (std::size_t other = 0; other < port; ++other) {
      if (unchecked_[port] || unchecked_[other]) check_overlap(plan, port, other);
    }
  }
  std::fill(unchecked_.begin(), unchecked_.end(), false);
}

RunArrays Ports::input_arrays() const {
  return {inputs_, std::span(layouts_).first(inputs_.size())};
}

bool Ports::are_aligned() const {
  return std::ranges::all_of(arrays_, [&](const View& array) {
    return needs_staging(shared_.device, array) ||
           reinterpret_cast<std::uintptr_t>(array.data) % widest_unit == 0;
  });
}

bool Ports::has_strided_output() const {
  const auto outputs = std::span(layouts_).subspan(inputs_.size());
  return std::any_of(outputs.begin(), outputs.end(),
                     [](const View& layout) { return !layout.strides.empty(); });
}

}  // namespace perch
