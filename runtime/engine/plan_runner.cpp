#include "runtime/engine/plan_runner.h"

#include <algorithm>

#include "backends/cpu/cpu_executor.h"
#include "backends/cuda/cuda_executor.h"

namespace perch {

PlanRunner::PlanRunner(const SharedState& shared, std::shared_ptr<const Plan> plan,
                       Settings settings)
    : shared_(shared),
      plan_(std::move(plan)),
      settings_(std::move(settings)),
      host_(plan_),
      input_copies_(shared.device),
      values_(settings_.parameters),
      outputs_(plan_->ports.size() - plan_->input_count - settings_.states),
      states_(settings_.states) {}

bool PlanRunner::bind_host(std::span<const View> ports) {
  if (states_.empty()) return host_.bind_shapes(ports);
  add_state_ports(*plan_, states_.size(), ports, all_ports_);
  if (!host_.bind_shapes(all_ports_)) return false;
  for (std::size_t at = 0; at < states_.size(); ++at) {
    const std::size_t port = plan_->input_count - states_.size() + at;
    all_ports_[port] = states_[at] = {.type = plan_->buffers[plan_->ports[port].buffer].type,
                                      .shape = output_shape(outputs_.size() + at)};
  }
  return host_.bind_shapes(all_ports_);
}

bool PlanRunner::bind_shapes(std::span<const View> ports) {
  const auto same = [](const View& a, const View& b) {
    return a.shape == b.shape && a.strides == b.strides;
  };
  // Binding again would make the setup steps stale.
  if (has_shapes_ && std::equal(ports_.begin(), ports_.end(), ports.begin(), same)) {
    return true;
  }
  if (!bind_host(ports)) {
    has_shapes_ = has_shapes_ && bind_host(ports_);
    return false;
  }
  ports_.assign(ports.begin(), ports.end());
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
  const auto warn = [&shared = shared_, warns = settings_.warns](const std::string& message) {
    if (warns) shared.warn(message);
  };
  return make(plan_, {.context = device.context(),
                      .compiler = shared_.compiler,
                      .allocator = device.allocator(),
                      .warn = warn,
                      .profile = settings_.profiler});
}

void PlanRunner::run(std::span<void* const> addresses, Stream stream) {
  host_.refresh(values_);
  if (!executor_) executor_ = make_executor();
  input_copies_.run(*executor_, host_, addresses, stream);
}

void PlanRunner::update(Stream stream) {
  host_.refresh(values_);
  executor_->update(host_, stream);
}

}  // namespace perch
