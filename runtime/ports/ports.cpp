#include "runtime/ports/ports.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/graph/parameter_value.h"
#include "runtime/ports/overlap.h"
#include "runtime/ports/staging.h"

namespace perch {

Ports::Ports(const Family& family, const ParameterSet& parameters)
    : family_(family), parameters_(parameters), given_outputs_(family.graph.outputs.size()) {}

Ports::Ports(const Ports& other, const ParameterSet& parameters)
    : Ports(other.family_, parameters) {
  bindings_ = other.bindings_;
}

Source Ports::source_named(std::string_view name, Source likely) const {
  const std::vector<Input>& inputs = family_.graph.inputs;
  if (likely < inputs.size() && inputs[likely].name == name) return likely;
  for (Source source = 0; source < inputs.size(); ++source) {
    if (inputs[source].name == name) return source;
  }
  if (const auto slot = parameters_.find(name)) return inputs.size() + *slot;
  return choose("input", name, names_of(inputs));
}

std::size_t Ports::output_named(std::string_view name, std::size_t likely) const {
  const std::vector<Output>& outputs = family_.graph.outputs;
  if (likely < outputs.size() && outputs[likely].name == name) return likely;
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    if (outputs[output].name == name) return output;
  }
  return choose("output", name, names_of(outputs));
}

Label Ports::label_of_source(Source source) const {
  const std::vector<Input>& inputs = family_.graph.inputs;
  if (source < inputs.size()) return {"input", inputs[source].name};
  const Parameter& parameter = parameters_[source - inputs.size()];
  return {parameter.is_table ? "table" : "uniform", parameter.name};
}

Label Ports::label_of_port(std::size_t port) const {
  if (port < sources_.size()) return label_of_source(sources_[port]);
  return {"output", family_.graph.outputs[port - sources_.size()].name};
}

View Ports::kernel_layout(const View& array) const {
  View layout = array;
  if (array.is_dense() || needs_staging(family_.device, array)) layout.strides = {};
  return layout;
}

View Ports::layout_of(Source source, const View& array) const {
  const Label label = label_of_source(source);
  check_layout(label, array);
  View expected = kernel_layout(array);
  const std::vector<Input>& inputs = family_.graph.inputs;
  if (source < inputs.size()) {
    expected.type = inputs[source].type;
  } else {
    const Parameter& parameter = parameters_[source - inputs.size()];
    if (!parameter.untyped) expected.type = stored_type(parameter);
    if (!parameter.is_table) expected.shape = parameter.value.shape();
  }
  check_matches(label, array, expected);
  return expected;
}

void Ports::bind(std::string_view name, const View& array) {
  const Source source = source_named(name);
  static_cast<void>(layout_of(source, array));
  check_address(label_of_source(source), array, family_.device);
  Binding binding{source, array};
  if (array.memory == Memory::host) {
    binding.copy = resident_copy(family_.device, array);
    binding.view = binding.copy.view();
  }
  unbind(name);
  bindings_.push_back(std::move(binding));
}

void Ports::unbind(std::string_view name) {
  const Source source = source_named(name);
  std::erase_if(bindings_, [&](const Binding& binding) { return binding.source == source; });
}

bool Ports::is_bound(Source source) const {
  return std::any_of(bindings_.begin(), bindings_.end(),
                     [&](const Binding& binding) { return binding.source == source; });
}

void Ports::gather(NamedViews inputs) {
  given_.clear();
  has_device_input_ = false;
  const auto add = [&](Source source, const View& array, bool is_callers) {
    if (source < family_.live.inputs.size() && !family_.live.inputs[source]) return true;
    auto place = given_.end();
    while (place != given_.begin() && place[-1].source > source) --place;
    if (place != given_.begin() && place[-1].source == source) return false;
    given_.insert(place, {source, &array});
    has_device_input_ = has_device_input_ || (is_callers && array.memory == Memory::device);
    return true;
  };
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    const Source source = source_named(inputs[at].name, at);
    if (!add(source, inputs[at].view, true)) {
      fail(cat(label_of_source(source).text(), " is given twice"));
    }
  }
  for (const Binding& binding : bindings_) add(binding.source, binding.view, !binding.copy);
}

void Ports::require_needed_inputs() const {
  auto next = given_.begin();
  for (Source source = 0; source < family_.live.inputs.size(); ++source) {
    if (!family_.live.inputs[source]) continue;
    if (next == given_.end() || (next++)->source != source) {
      fail(family_.graph.inputs[source].span, cat(label_of_source(source).text(), " is not given"));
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
  bool same = inputs_valid_ && count == sources_.size();
  for (std::size_t port = 0; same && port < count; ++port) {
    same = given_[port].source == sources_[port] && only_moved(port, *given_[port].array);
  }
  if (same) return;

  inputs_valid_ = outputs_valid_ = false;
  ++inputs_version_;
  require_needed_inputs();
  sources_.resize(count);
  arrays_.resize(count + given_outputs_.size());
  layouts_.resize(arrays_.size());
  unchecked_.assign(arrays_.size(), true);
  for (std::size_t port = 0; port < count; ++port) {
    sources_[port] = given_[port].source;
    arrays_[port] = *given_[port].array;
    layouts_[port] = layout_of(sources_[port], arrays_[port]);
  }
  inputs_valid_ = true;
}

void Ports::take_outputs(NamedViews outputs, std::span<const View> expected) {
  const std::size_t first = sources_.size();
  std::fill(given_outputs_.begin(), given_outputs_.end(), nullptr);
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    const std::size_t output = output_named(outputs[at].name, at);
    if (given_outputs_[output] != nullptr) {
      fail(cat(label_of_port(first + output).text(), " is given twice"));
    }
    given_outputs_[output] = &outputs[at].view;
  }
  for (std::size_t output = 0; output < given_outputs_.size(); ++output) {
    const std::size_t port = first + output;
    const Label label = label_of_port(port);
    if (given_outputs_[output] == nullptr) fail(cat(label.text(), " is not given"));
    const View& array = *given_outputs_[output];
    const bool is_new = !outputs_valid_ || !only_moved(port, array);
    if (is_new) check_layout(label, array);
    check_matches(label, array, expected[output]);
    if (!is_new) continue;
    if (!array.writable) fail(cat(label.text(), " is read-only"));
    if (may_overlap_itself(array)) {
      fail(cat(label.text(), " overlaps itself, with the shape ", array.shape, " and the strides ",
               array.strides));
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
  const auto refuse = [&](std::string_view how, std::string_view why) {
    fail(cat(label_of_port(output).text(), how, label_of_port(other).text(), why),
         "give the output memory of its own.");
  };
  if (other >= sources_.size()) refuse(" overlaps ", "");
  if (!plan.ports[other].used) return;
  if (!coincide(arrays_[output], arrays_[other])) refuse(" partly overlaps ", "");
  const std::vector<std::size_t>& allowed = plan.ports[output].may_overwrite;
  if (std::find(allowed.begin(), allowed.end(), other) == allowed.end()) {
    refuse(" cannot be written over ", ", which is still needed by then");
  }
}

void Ports::check_memory(const Plan& plan, bool is_new_plan) {
  if (is_new_plan) unchecked_.assign(arrays_.size(), true);
  for (std::size_t port = 0; port < arrays_.size(); ++port) {
    if (unchecked_[port]) check_address(label_of_port(port), arrays_[port], family_.device);
    if (port < sources_.size()) continue;
    for (std::size_t other = 0; other < port; ++other) {
      if (unchecked_[port] || unchecked_[other]) check_overlap(plan, port, other);
    }
  }
  std::fill(unchecked_.begin(), unchecked_.end(), false);
}

Layout Ports::input_layout() const {
  return {sources_, std::span(layouts_).first(sources_.size())};
}

bool Ports::has_strided_output() const {
  const auto outputs = std::span(layouts_).subspan(sources_.size());
  return std::any_of(outputs.begin(), outputs.end(),
                     [](const View& layout) { return !layout.strides.empty(); });
}

}  // namespace perch
