#include "bindings/python/src/python_pipeline.h"

#include <utility>

#include "bindings/python/src/diagnostics.h"
#include "bindings/python/src/values.h"
#include "core/base/system/stop.h"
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
    : owner_(owner), lock_(owner.mutex_, std::try_to_lock) {
  if (!lock_.owns_lock()) wait();
  owner.fork_count_ = fork_count();
  // A signal handler may use the pipeline whose run it interrupts. That run goes on undisturbed,
  // and a copy takes its place.
  if (owner.signal_depth_ && *owner.signal_depth_ < signal_depth()) {
    owner.interrupted_.push_back(owner.pipeline_);
    std::swap(owner.interrupted_.back(), owner.pipeline_);
  }
  outer_signal_depth_ = std::exchange(owner.signal_depth_, signal_depth());
}

PythonPipeline::Turn::~Turn() {
  owner_.signal_depth_ = outer_signal_depth_;
  if (!outer_signal_depth_) owner_.interrupted_.clear();
}

// Without the GIL, which the thread whose turn it is needs to finish.
void PythonPipeline::Turn::wait() {
  if (owner_.fork_count_ != fork_count()) {
    fail("another thread was using the pipeline when this process was forked",
         "give that thread a copy() of its own, or load the pipeline again here.");
  }
  without_gil([this] {
    while (!lock_.try_lock_for(StopScope::interval)) {
      if (is_exiting()) fail("Python is exiting, and a daemon thread is using the pipeline");
      check_for_stop();
    }
  });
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
  if (call.owner != nullptr && borrowed.negated.is_valid()) {
    fail(fmt::format("{} has its negative bit set, so calls cannot read it in place", quote(name)),
         "bind its resolve_neg().");
  }
  without_gil([&] {
    pipeline->bind(name, borrowed.view);
    // Runs may come on any stream.
    if (call.owner != nullptr) shared.device.synchronize(call.stream);
  });
  bound_.erase(name);
  if (call.owner != nullptr) bound_.emplace(name, std::move(borrowed));
  issue_warnings();
}

void PythonPipeline::unbind(const std::string& name) {
  const Turn pipeline = turn();
  pipeline->unbind(name);
  bound_.erase(name);
}

nb::dict PythonPipeline::bound_copies() const {
  const Turn pipeline = turn();
  if (!bound_.empty()) {
    fail(fmt::format("{} is bound to a GPU array, which cannot be pickled",
                     quote(bound_.begin()->first)),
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

nb::list PythonPipeline::state() const {
  const Turn pipeline = turn();
  nb::list copies;
  for (const Array& value : detail::Engine::of(*pipeline).state().values()) {
    copies.append(nb::make_tuple(static_cast<int>(value.type()), tuple_of(value.shape()),
                                 nb::bytes(static_cast<const char*>(value.view().data),
                                           value.size() * size_of(value.type()))));
  }
  return copies;
}

void PythonPipeline::restore(const nb::list& state) {
  std::vector<Array> values;
  for (const nb::handle saved : state) {
    const auto bytes = nb::cast<nb::bytes>(saved[2]);
    View value{const_cast<char*>(bytes.c_str()), static_cast<Type>(nb::cast<int>(saved[0]))};
    for (const nb::handle extent : saved[1]) value.shape.push_back(nb::cast<std::int64_t>(extent));
    if (bytes.size() != value.size() * size_of(value.type)) fail("the pickled state is cut short");
    values.push_back(Array::copy_of(value));
  }
  detail::Engine::of(*turn()).state().restore(values);
}

}  // namespace perch::python
