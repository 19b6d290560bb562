#include "bindings/python/src/python_pipeline.h"

#include "bindings/python/src/diagnostics.h"
#include "bindings/python/src/values.h"
#include "core/base/text.h"

namespace perch::python {

PythonPipeline::PythonPipeline(Pipeline pipeline) : pipeline_(std::move(pipeline)) {
  nb::list names;
  for (const std::string& name : pipeline_.output_names()) {
    names.append(nb::str(name.data(), name.size()));
  }
  output_names_ = nb::tuple(names);
}

PythonPipeline::PythonPipeline(const PythonPipeline& other)
    : pipeline_(*other.turn()), bound_(other.bound_), output_names_(other.output_names_) {}

PythonPipeline::Turn::Turn(const PythonPipeline& owner)
    : lock_(owner.mutex_, std::try_to_lock), pipeline_(owner.pipeline_) {
  if (lock_.owns_lock()) return;
  const nb::gil_scoped_release unlocked;  // the thread whose turn it is needs the GIL to finish
  lock_.lock();
}

nb::dict PythonPipeline::call(const nb::dict& keywords) {
  nb::dict results = python::call(*turn(), bound_, output_names_, keywords);
  issue_warnings();
  return results;
}

void PythonPipeline::set(const nb::dict& values) {
  const Turn pipeline = turn();
  ValueChanges changes(*pipeline);
  for (const auto& [key, value] : values) {
    const std::string_view name = text_of(key);
    if (changes.set_number(name, value)) continue;
    CallStream unused;
    changes.set(name, borrow_to_read(name, value, unused).view);
  }
  changes.keep();
}

void PythonPipeline::bind(const std::string& name, nb::handle array) {
  const Turn pipeline = turn();
  const SharedState& shared = detail::Engine::of(*pipeline).shared();
  CallStream call;
  Borrowed borrowed = borrow_to_read(name, array, call, declared_type(shared.graph, name));
  {
    const nb::gil_scoped_release unlocked;
    pipeline->bind(name, borrowed.view);
    // Runs may come on any stream.
    if (call.owner != nullptr) cuda::synchronize(*shared.device.context(), call.stream);
  }
  bound_.erase(name);
  if (call.owner != nullptr) bound_.emplace(name, std::move(borrowed));
}

void PythonPipeline::unbind(const std::string& name) {
  const Turn pipeline = turn();
  pipeline->unbind(name);
  bound_.erase(name);
}

nb::dict PythonPipeline::bound_copies() const {
  const Turn pipeline = turn();
  if (!bound_.empty()) {
    fail(cat(quote(bound_.begin()->first), " is bound to a GPU array, which cannot be pickled"),
         "unbind it, or bind a host array.");
  }
  detail::Engine& engine = detail::Engine::of(*pipeline);
  nb::dict copies;
  for (const Ports::Binding& binding : engine.ports().bindings()) {
    const std::string_view name = engine.ports().label_of_input(binding.id).name;
    copies[nb::str(name.data(), name.size())] =
        numpy_array_of(Array::copy_of(binding.copy.to_host().view()));
  }
  return copies;
}

}  // namespace perch::python
