#include "runtime/engine/plan_runner.h"

#include <algorithm>

#include "backends/cpu/cpu_executor.h"
#include "backends/cuda/cuda_executor.h"

namespace perch {

PlanRunner::PlanRunner(const SharedState& shared, std::shared_ptr<const CachedPlan> plan,
                       Profiler profiler)
    : shared_(shared),
      cached_(std::move(plan)),
      plan_(cached_, &cached_->plan()),
      profiler_(std::move(profiler)),
      host_(plan_),
      values_(cached_->slots().size()),
      outputs_(plan_->ports.size() - plan_->input_count) {}

bool PlanRunner::accept(const ParameterSet& parameters) {
  if (parameters.version() == values_version_) return true;
  const bool new_layout = parameters.layout_version() != layout_version_;
  if (new_layout && !cached_->fits_shapes_of(parameters)) return false;

  const std::vector<std::size_t>& slots = cached_->slots();
  const Stamp stamp(0, plan_->frozen,
                    [&](std::size_t index) { return parameters.version(slots[index]); });
  if (frozen_stamp_.is_stale(stamp) && !cached_->fits_values_of(parameters)) return false;

  for (std::size_t index = 0; index < slots.size(); ++index) {
    values_[index] = {parameters[slots[index]].value.view().data, parameters.version(slots[index])};
  }
  values_version_ = parameters.version();
  layout_version_ = parameters.layout_version();
  frozen_stamp_ = stamp;
  return true;
}

bool PlanRunner::accept(const RunArrays& arrays) {
  if (!cached_->fits(arrays)) return false;
  const auto same = [](const View& a, const View& b) {
    return a.shape == b.shape && a.strides == b.strides;
  };
  // Binding again would make the setup steps stale.
  if (has_shapes_ && std::equal(ports_.begin(), ports_.end(), arrays.ports.begin(), same)) {
    return true;
  }
  if (!host_.bind_shapes(arrays.ports)) {
    has_shapes_ = has_shapes_ && host_.bind_shapes(ports_);
    return false;
  }
  ports_.assign(arrays.ports.begin(), arrays.ports.end());
  has_shapes_ = true;
  for (std::size_t output = 0; output < outputs_.size(); ++output) {
    const Port& port = plan_->ports[plan_->input_count + output];
    outputs_[output] = {
        .type = plan_->buffers[port.buffer].type, .shape = output_shape(output), .writable = true};
  }
  return true;
}

Dims PlanRunner::output_shape(std::size_t output) const {
  const Port& port = plan_->ports[plan_->input_count + output];
  Dims shape;
  for (const SizeId extent : plan_->buffers[port.buffer].shape) shape.push_back(host_.size(extent));
  return shape;
}

std::unique_ptr<Executor> PlanRunner::make_executor() const {
  const Device& device = shared_.device;
  if (!device.is_gpu()) return cpu::make_executor(plan_, shared_.options.threads);
  const auto make = shared_.uses_thrust ? cuda::make_thrust_executor : cuda::make_executor;
  return make(plan_,
              {.context = device.context(),
               .compiler = shared_.compiler,
               .allocator = device.allocator(),
               .warn = [&shared = shared_](const std::string& message) { shared.warn(message); },
               .profile = profiler_});
}

void PlanRunner::run(std::span<void* const> addresses, Stream stream) {
  host_.refresh(values_);
  if (!executor_) executor_ = make_executor();
  executor_->run(host_, addresses, stream);
}

void PlanRunner::update(Stream stream) {
  host_.refresh(values_);
  executor_->update(host_, stream);
}

}  // namespace perch
