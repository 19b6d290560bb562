#include "runtime/engine/engine.h"

#include "core/base/system/stop.h"
#include "core/base/text.h"
#include "runtime/ports/staging.h"

namespace perch::detail {

Engine::Engine(Graph graph, Options options)
    : shared_(std::make_shared<SharedState>(std::move(graph), std::move(options))),
      parameters_(shared_->graph.parameters),
      ports_(*shared_, parameters_),
      state_(shared_->device),
      host_runs_(*shared_, parameters_, ports_) {}

Engine::Engine(const Engine& other)
    : shared_(other.shared_),
      parameters_(other.parameters_),
      ports_(other.ports_, parameters_),
      state_(other.state_),
      host_runs_(*shared_, parameters_, ports_) {}

Engine& Engine::of(const Pipeline& pipeline) {
  if (!pipeline.engine_) fail("the pipeline has been moved from");
  return *pipeline.engine_;
}

std::size_t Engine::slot_named(std::string_view name) const {
  if (const auto slot = parameters_.find(name)) return *slot;
  for (const Input& input : shared_->graph.inputs) {
    if (input.name == name)
      fail(fmt::format("{} is an input, not a uniform or table", quote(name)));
  }
  std::vector<std::string> names;
  for (std::size_t slot = 0; slot < parameters_.size(); ++slot) {
    if (parameters_.present(slot)) names.push_back(parameters_[slot].name);
  }
  return choose("uniform or table", name, names);
}

const std::shared_ptr<CachedRunner>& Engine::select(Choice& choice, std::uint64_t version,
                                                    const RunArrays& arrays) {
  if (choice.runner && choice.version == version && choice.runner->accept(parameters_)) {
    return choice.runner;
  }
  choice = {};
  const auto accepts = [&](CachedRunner& runner) {
    return runner.accept(parameters_) && runner.accept(arrays);
  };
  std::shared_ptr<CachedRunner> runner = runners_.find(accepts);
  if (!runner) {
    if (shared_->device.is_gpu()) static_cast<void>(shared_->device.context());  // fixes which GPU
    runner = std::make_shared<CachedRunner>(
        *shared_, shared_->plans.find_or_make(*shared_, parameters_, arrays), profiler_);
    if (!accepts(*runner)) fail_machine("internal error: a plan does not fit its own shapes");
    runners_.add(runner);
  }
  choice = {std::move(runner), version};
  return choice.runner;
}

const CachedRunner& Engine::prepare(NamedViews inputs) {
  ports_.take_inputs(inputs);
  return *select(dense_, ports_.inputs_version(), ports_.input_arrays());
}

const std::shared_ptr<CachedRunner>& Engine::runner_for_outputs() {
  if (!ports_.has_strided_output() &&
      (!dense_.runner->plan()->needs_alignment || ports_.are_aligned())) {
    return dense_.runner;
  }
  const RunArrays arrays = ports_.all_arrays();
  const std::uint64_t version = ports_.inputs_version() + ports_.outputs_version();
  return select(irregular_, 2 * version + (arrays.aligned ? 1 : 0), arrays);
}

void Engine::finish_into(NamedViews outputs, Stream stream) {
  ports_.take_outputs(outputs, dense_.runner->outputs());
  const std::shared_ptr<CachedRunner>& runner = runner_for_outputs();
  const bool is_new = checked_ != runner;
  if (is_new) checked_ = runner;
  ports_.check_memory(*runner->plan(), is_new);
  const StopScope stoppable(shared_->options.should_stop);
  if (!profiler_ && host_runs_.run(*runner->plan(), stream)) return;

  if (runner->states().empty()) {
    run_whole(*runner, ports_.arrays(), stream);
  } else {
    const auto work = [&](std::span<const View> arrays) { run_whole(*runner, arrays, stream); };
    state_.run(*runner, ports_.arrays(), stream, std::cref(work));
  }
  if (last_run_ != runner) last_run_ = runner;
}

void Engine::run_whole(PlanRunner& runner, std::span<const View> arrays, Stream stream) {
  bool staged = false;
  addresses_.clear();
  for (const View& array : arrays) {
    addresses_.push_back(array.data);
    staged = staged || needs_staging(shared_->device, array);
  }
  if (staged) {
    run_staged(shared_->device, runner, arrays, stream);
  } else {
    runner.run(addresses_, stream);
  }
}

Results Engine::finish(Stream stream) {
  const std::vector<Output>& names = shared_->graph.outputs;
  const bool on_device = ports_.has_device_input() && shared_->device.is_gpu();
  std::vector<NamedView> outputs;
  std::vector<Results::Entry> entries;
  std::vector<std::shared_ptr<cuda::DeviceMemory>> memory;
  for (View array : dense_.runner->outputs()) {
    const std::string& name = names[entries.size()].name;
    check_layout({"output", name}, array);
    if (on_device) {
      memory.push_back(shared_->device.allocate(array.size() * size_of(array.type), stream));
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

CachedRunner& Engine::last_run() const {
  if (!last_run_) fail("the pipeline has not run yet");
  return *last_run_;
}

Dims Engine::last_shape(std::size_t output) const {
  const std::vector<Dims>& chunked = host_runs_.last_shapes();
  return chunked.empty() || profiler_ ? last_run().output_shape(output) : chunked[output];
}

void Engine::update(Stream stream) {
  if (!shared_->options.capturable) {
    fail("a CUDA graph would keep the values that this pipeline passes as arguments",
         "load it with the option capturable.");
  }
  if (!last_run().accept(parameters_)) {
    fail("the new values need another plan, so a captured run cannot take them",
         "a literal, or the shape of a table, has changed: run and capture again.");
  }
  const StopScope stoppable(shared_->options.should_stop);
  last_run().update(stream);
}

void Engine::set_profiler(Profiler profiler) {
  profiler_ = std::move(profiler);
  runners_.clear();
  dense_ = irregular_ = {};
}

}  // namespace perch::detail
