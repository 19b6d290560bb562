#include "bindings/python/src/values.h"

#include "core/base/text.h"

namespace perch::python {

std::string_view text_of(nb::handle string) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
  if (text == nullptr) nb::raise_python_error();
  return {text, static_cast<std::size_t>(size)};
}

std::optional<Type> declared_type(const Graph& graph, std::string_view name) {
  for (const Input& input : graph.inputs) {
    if (input.name == name) return input.type;
  }
  return std::nullopt;
}

// NOLINTNEXTLINE(bugprone-exception-escape): the number was valid, and its memory is there.
ValueChanges::~ValueChanges() {
  ParameterSet& parameters = detail::Engine::of(pipeline_).parameters();
  for (ParameterSet::Saved& saved : saved_) parameters.restore(std::move(saved));
  if (!first_number_) return;
  View before = parameters[first_number_->slot].value.view();
  before.data = &first_number_->word;
  parameters.set(first_number_->slot, before);
}

void ValueChanges::keep() {
  first_number_.reset();
  saved_.clear();
}

void ValueChanges::set(std::string_view name, const View& value) {
  detail::Engine& engine = detail::Engine::of(pipeline_);
  const std::size_t slot = engine.slot_named(name);
  const Parameter& parameter = engine.parameters()[slot];
  if (first_number_ || parameter.is_table || !parameter.value.shape().empty()) {
    saved_.push_back(engine.parameters().save(slot));
    return pipeline_.set(name, value);
  }
  const Word before = load_word(parameter.value.view().data, parameter.value.type(), 0);
  pipeline_.set(name, value);
  first_number_ = {slot, before};
}

bool ValueChanges::set_number(std::string_view name, nb::handle value) {
  const auto set_to = [&](auto number) {
    set(name, view(&number, {}));
    return true;
  };
  if (PyFloat_Check(value.ptr())) return set_to(PyFloat_AsDouble(value.ptr()));
  if (PyBool_Check(value.ptr())) return set_to(value.is(Py_True));
  if (!PyLong_Check(value.ptr())) return false;
  if (std::int64_t number = 0; nb::try_cast(value, number)) return set_to(number);
  if (std::uint64_t number = 0; nb::try_cast(value, number)) return set_to(number);
  if (double number = 0; nb::try_cast(value, number)) return set_to(number);
  fail(fmt::format("the value for {} is too large for any type", quote(name)));
}

}  // namespace perch::python
