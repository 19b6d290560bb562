#include "bindings/python/src/call.h"

#include <algorithm>

#include "bindings/python/src/values.h"
#include "core/base/text.h"

namespace perch::python {
namespace {

class Invocation {
 public:
  explicit Invocation(Pipeline& pipeline)
      : engine_(detail::Engine::of(pipeline)),
        graph_(engine_.shared().graph),
        changes_(pipeline),
        outputs_(graph_.outputs.size()) {}

  void take_keywords(const nb::dict& keywords) {
    arrays_.reserve(keywords.size() + 1);
    views_.reserve(std::max(keywords.size(), outputs_.size()));
    nb::handle out = Py_None;
    for (const auto& [key, value] : keywords) {
      const std::string_view name = text_of(key);
      if (name == "out") {
        out = value;
      } else {
        take(name, value);
      }
    }
    if (!out.is_none()) take_out(out);
  }

  void take_bound(const BoundArrays& bound) {
    if (bound.empty() || call_.owner != nullptr) return;
    const auto& [name, borrowed] = *bound.begin();
    arrays_.push_back(borrow_to_read(name, borrowed.array, call_));
  }

  void run() {
    const std::span<const View> expected = engine_.prepare(views_).outputs();
    choose_model();
    views_.clear();
    for (std::size_t index = 0; index < outputs_.size(); ++index) {
      const std::string& name = graph_.outputs[index].name;
      const Borrowed& given = outputs_[index].borrowed;
      if (!given.array.is_valid()) {
        allocate(name, expected[index], index);
      } else if (!given.library->mark_written.is_none()) {
        call_python(given.library->mark_written, given.array);  // now, as a run may stop halfway
      }
      views_.push_back({name, outputs_[index].borrowed.view});
    }
    without_gil([this] {
      engine_.finish_into(views_, call_.stream);
      if (call_.must_wait) engine_.shared().device.synchronize(call_.stream);
    });
    for (Result& output : outputs_) {
      Borrowed& borrowed = output.borrowed;
      if (!borrowed.negated.is_valid()) continue;
      call_python(attribute(borrowed.negated, "copy_"), borrowed.array);
      borrowed.array = borrowed.negated;
    }
  }

  [[nodiscard]] nb::object result(std::size_t index) const {
    const Result& output = outputs_[index];
    nb::object array = output.borrowed.array;
    if (output.own) {
      const int gpu = on_device() ? engine_.shared().device.gpu_index() : 0;
      array = call_python(attribute(library_->python, "adopt"), exported(output.own, gpu));
    }
    const Dims shape = engine_.last_shape(index);
    const View& given = output.borrowed.view;
    const bool is_full = given.size() > 0 && View{.shape = shape}.size() == given.size();
    if (is_full || shape == given.shape) return array;
    return call_python(helper("trimmed"), array, tuple_of(shape), nb::bool_(given.is_dense()));
  }

 private:
  struct Result {
    Borrowed borrowed;
    Array own;  // where the library cannot allocate for us
  };

  void take(std::string_view name, nb::handle value) {
    const std::optional<Type> type = declared_type(graph_, name);
    const bool is_input = type.has_value();
    if (!is_input) {
      require_parameter(name);
      if (changes_.set_number(name, value)) return;
    }
    Borrowed array = borrow_to_read(name, value, call_, type);
    if (!is_input && array.view.memory == Memory::host) return changes_.set(name, array.view);
    views_.push_back({name, array.view});
    arrays_.push_back(std::move(array));
  }

  void require_parameter(std::string_view name) const {
    if (engine_.parameters().find(name)) return;
    std::vector<std::string> names = names_of(graph_.inputs);
    for (const Parameter& parameter : graph_.parameters) names.push_back(parameter.name);
    fail(fmt::format("there is no input, uniform or table {}", quote(name)), suggest(name, names));
  }

  void take_out(nb::handle out) {
    if (nb::isinstance<nb::dict>(out)) {
      for (const auto& [key, value] : nb::borrow<nb::dict>(out)) {
        const std::string_view name = text_of(key);
        outputs_[engine_.ports().output_named(name)].borrowed = borrow_to_write(name, value, call_);
      }
    } else if (outputs_.size() == 1) {
      outputs_[0].borrowed = borrow_to_write(graph_.outputs[0].name, out, call_);
    } else {
      fail(fmt::format("the pipeline has {} outputs, so out must be a dict of arrays",
                       outputs_.size()));
    }
  }

  [[nodiscard]] bool on_device() const { return call_.owner != nullptr; }

  // New outputs are made like the first array on a GPU, or else the first of all.
  void choose_model() {
    const auto consider = [&](const Borrowed& array) {
      if (library_ != nullptr || !array.array.is_valid()) return;
      if (on_device() && array.view.memory == Memory::host) return;
      library_ = array.library;
      model_ = array.array;
    };
    for (const Borrowed& array : arrays_) consider(array);
    for (const Result& output : outputs_) consider(output.borrowed);
    if (library_ == nullptr) library_ = &numpy_library();
  }

  void allocate(std::string_view name, View array, std::size_t index) {
    Result& output = outputs_[index];
    check_layout({"output", name}, array);
    if (!library_->empty.is_none()) {
      const nb::object made = call_python(library_->empty, model_, tuple_of(array.shape),
                                          nb::int_(static_cast<int>(array.type)));
      output.borrowed = borrow_new(name, made, call_);
      return;
    }
    const Device& device = engine_.shared().device;
    if (on_device() && device.is_gpu()) {
      auto memory = device.allocate(array.size() * size_of(array.type), call_.stream);
      array.data = memory->data();
      array.memory = Memory::device;
      output.own = Array(array, std::move(memory));
    } else {
      output.own = Array(array.type, array.shape);
    }
    output.borrowed.view = output.own.view();
  }

  detail::Engine& engine_;
  const Graph& graph_;
  ValueChanges changes_;
  CallStream call_;
  std::vector<Borrowed> arrays_;
  std::vector<NamedView> views_;
  std::vector<Result> outputs_;
  const Library* library_ = nullptr;
  nb::handle model_ = Py_None;
};

}  // namespace

nb::dict call(Pipeline& pipeline, const BoundArrays& bound, const nb::tuple& output_names,
              const nb::dict& keywords) {
  Invocation invocation(pipeline);
  invocation.take_keywords(keywords);
  invocation.take_bound(bound);
  invocation.run();
  nb::dict results;
  for (std::size_t index = 0; index < output_names.size(); ++index) {
    results[output_names[index]] = invocation.result(index);
  }
  return results;
}

}  // namespace perch::python
