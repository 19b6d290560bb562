#include "runtime/engine/engine.h"

#include "core/base/text.h"
#include "runtime/ports/staging.h"

namespace perch::detail {

Engine::Engine(Graph graph, Options options)
    : family_(std::make_shared<Family>(std::move(graph), std::move(options))),
      parameters_(family_->graph.parameters),
      ports_(*family_, parameters_) {}

Engine::Engine(const Engine& other)
    : family_(other.family_), parameters_(other.parameters_), ports_(other.ports_, parameters_) {}

Engine& Engine::of(const Pipeline& pipeline) {
  if (!pipeline.engine_) fail("the pipeline has been moved from");
  return *pipeline.engine_;
}

std::size_t Engine::slot_named(std::string_view name) const {
  if (const auto slot = parameters_.find(name)) return *slot;
  for (const Input& input : family_->graph.inputs) {
    if (input.name == name) fail(cat(quote(name), " is an input, not a uniform or table"));
  }
  std::vector<std::string> names;
  for (std::size_t slot = 0; slot < parameters_.size(); ++slot) {
    if (parameters_.present(slot)) names.push_back(parameters_[slot].name);
  }
  return choose("uniform or table", name, names);
}

const std::shared_ptr<Instance>& Engine::select(Choice& choice, std::uint64_t version,
                                                const Layout& layout) {
  if (choice.instance && choice.version == version && choice.instance->accept(parameters_)) {
    return choice.instance;
  }
  choice = {};
  const auto accepts = [&](Instance& instance) {
    return instance.accept(parameters_) && instance.accept(layout);
  };
  std::shared_ptr<Instance> instance = instances_.find(accepts);
  if (!instance) {
    if (family_->device.is_gpu()) static_cast<void>(family_->device.context());  // fixes which GPU
    instance = std::make_shared<Instance>(
        *family_, family_->plans.find_or_make(*family_, parameters_, layout), profiler_);
    if (!accepts(*instance)) fail_machine("internal error: a plan does not fit its own shapes");
    instances_.add(instance);
  }
  choice = {std::move(instance), version};
  return choice.instance;
}

const Instance& Engine::prepare(NamedViews inputs) {
  ports_.take_inputs(inputs);
  return *select(dense_, ports_.inputs_version(), ports_.input_layout());
}

void Engine::finish_into(NamedViews outputs, Stream stream) {
  ports_.take_outputs(outputs, dense_.instance->outputs());
  const std::shared_ptr<Instance>& instance =
      ports_.has_strided_output()
          ? select(strided_, ports_.inputs_version() + ports_.outputs_version(),
                   ports_.whole_layout())
          : dense_.instance;
  const bool is_new = checked_ != instance;
  if (is_new) checked_ = instance;
  ports_.check_memory(*instance->plan(), is_new);
  if (!profiler_ && host_runs_.run(*this, stream)) return;

  bool staged = false;
  addresses_.clear();
  for (const View& array : ports_.arrays()) {
    addresses_.push_back(array.data);
    staged = staged || needs_staging(family_->device, array);
  }
  if (staged) {
    run_staged(family_->device, *instance, ports_.arrays(), stream);
  } else {
    instance->run(addresses_, stream);
  }
  if (last_run_ != instance) last_run_ = instance;
}

Results Engine::finish(Stream stream) {
  const std::vector<Output>& names = family_->graph.outputs;
  const bool on_device = ports_.has_device_input() && family_->device.is_gpu();
  std::vector<NamedView> outputs;
  std::vector<Results::Entry> entries;
  std::vector<std::shared_ptr<cuda::DeviceMemory>> memory;
  for (View array : dense_.instance->outputs()) {
    const std::string& name = names[entries.size()].name;
    check_layout({"output", name}, array);
    if (on_device) {
      memory.push_back(family_->device.allocate(array.size() * size_of(array.type), stream));
      array.data = memory.back()->data();
      array.memory = Memory::device;
    }
    entries.push_back(
        {name, on_device ? Array(array, memory.back()) : Array(array.type, array.shape)});
    outputs.push_back({name, entries.back().array.view()});
  }
  finish_into(outputs, stream);
  for (const auto& block : memory) block->filled_by(stream);
  for (std::size_t output = 0; output < entries.size(); ++output) {
    Array& array = entries[output].array;
    View kept = array.view();
    kept.shape = last_shape(output);
    if (kept.shape == array.shape()) continue;
    array = on_device ? Array(kept, memory[output]) : Array::copy_of(kept);
  }
  return Results(std::move(entries));
}

Instance& Engine::last_run() const {
  if (!last_run_) fail("the pipeline has not run yet");
  return *last_run_;
}

Dims Engine::last_shape(std::size_t output) const {
  const std::vector<Dims>& chunked = host_runs_.last_shapes();
  return chunked.empty() || profiler_ ? last_run().output_shape(output) : chunked[output];
}

void Engine::update(Stream stream) {
  if (!family_->options.capturable) {
    fail("a CUDA graph would keep the values that this pipeline passes as arguments",
         "load it with the option capturable.");
  }
  if (!last_run().accept(parameters_)) {
    fail("the new values need another plan, so a captured run cannot take them",
         "a literal, or the shape of a table, has changed: run and capture again.");
  }
  last_run().update(stream);
}

void Engine::set_profiler(Profiler profiler) {
  profiler_ = std::move(profiler);
  instances_.clear();
  dense_ = strided_ = {};
}

}  // namespace perch::detail
