#include <dlfcn.h>

#include <exception>
#include <map>
#include <utility>

#include "backends/cuda/codegen/element/device_functions.h"
#include "backends/cuda/cuda_executor.h"
#include "backends/cuda/export/nvcc.h"
#include "backends/cuda/export/prelude/aot_entry_call.cuh"
#include "backends/cuda/export/thrust_source.h"
#include "backends/cuda/toolkit/workspace.h"
#include "core/base/text.h"

namespace perch::cuda {
namespace {

// Hands shapes, addresses and values to the generated file, which does all the rest.
class ThrustExecutor final : public Executor {
 public:
  ThrustExecutor(std::shared_ptr<const Plan> plan, ExecutorOptions options)
      : plan_(std::move(plan)),
        options_(std::move(options)),
        ports_(plan_->ports.size()),
        sent_versions_(plan_->buffers.size()),
        new_values_(plan_->buffers.size()) {
    const CompileRequest request{.source = thrust_launcher_source(*plan_),
                                 .capability = options_.context->device().capability,
                                 .fast_math = plan_->fast_math};
    void* object = nullptr;
    try {
      object = load_shared_object(*build_shared_object(request, *options_.compiler, options_.warn));
    } catch (const Error& failure) {
      fail_if_in_device_function(plan_->kernels, failure);
      throw;
    }
    run_ = reinterpret_cast<decltype(run_)>(dlsym(object, "perch_entry_run"));
    destroy_ = reinterpret_cast<decltype(destroy_)>(dlsym(object, "perch_entry_destroy"));
    if (run_ == nullptr || destroy_ == nullptr) fail_machine("nvcc built no entry points");
  }
  ThrustExecutor(const ThrustExecutor&) = delete;
  ThrustExecutor& operator=(const ThrustExecutor&) = delete;
  ~ThrustExecutor() override {
    release_in(*options_.context, [&] { destroy_(pipeline_); });
  }

  void run(HostState& host, std::span<void* const> ports, CUstream stream) override {
    for (std::size_t port = 0; port < ports_.size(); ++port) {
      const View& layout = host.port(port);
      ports_[port] = {ports[port], layout.shape.begin(), layout.shape.size(),
                      layout.strides.begin(), layout.strides.size()};
    }
    call_file(host, ports_.data(), stream);
    for (const Step& step : plan_->steps) {
      const BufferId result = step.is_kernel ? no_buffer : plan_->algorithms[step.index].result;
      if (result >= 0 && lengths_[result] >= 0) host.set_length(result, lengths_[result]);
    }
  }

  void update(HostState& host, CUstream stream) override { call_file(host, nullptr, stream); }

 private:
  void call_file(const HostState& host, const PerchEntryCall::Port* ports, CUstream stream) {
    for (BufferId id{}; id < std::ssize(new_values_); ++id) {
      const bool changed = std::exchange(sent_versions_[id], host.version(id)) != host.version(id);
      new_values_[id] = changed ? host.data(id) : nullptr;
    }
    lengths_.assign(plan_->buffers.size(), -1);
    PerchEntryCall call{ports, new_values_.data(), lengths_.data(), stream,
                        this,  allocate_block,     release_block};
    // The file's own CUDA runtime may be starting up while a capture is open.
    const HousekeepingScope scope(*options_.context);
    run_(&pipeline_, &call);
    if (allocation_failure_) std::rethrow_exception(std::exchange(allocation_failure_, nullptr));
    if (call.callers_fault) fail(call.failure);
    if (call.failure[0] != '\0')
      fail_machine(fmt::format("cannot run on the GPU: {}", call.failure));
  }

  static void* allocate_block(void* owner, std::size_t bytes) {
    auto& self = *static_cast<ThrustExecutor*>(owner);
    try {
      auto memory = allocate_lasting(self.options_.context, bytes, self.options_.allocator);
      return self.blocks_.emplace(memory->data(), memory).first->first;
    } catch (...) {
      self.allocation_failure_ = std::current_exception();
      return nullptr;
    }
  }

  static void release_block(void* owner, void* memory) {
    static_cast<ThrustExecutor*>(owner)->blocks_.erase(memory);
  }

  std::shared_ptr<const Plan> plan_;
  ExecutorOptions options_;
  void (*run_)(void** pipeline, PerchEntryCall* call) = nullptr;
  void (*destroy_)(void* pipeline) = nullptr;
  void* pipeline_ = nullptr;
  std::vector<PerchEntryCall::Port> ports_;
  std::vector<std::uint64_t> sent_versions_;
  std::vector<const void*> new_values_;
  std::vector<std::int64_t> lengths_;
  std::map<void*, std::shared_ptr<DeviceMemory>> blocks_;
  std::exception_ptr allocation_failure_;
};

}  // namespace

std::unique_ptr<Executor> make_thrust_executor(std::shared_ptr<const Plan> plan,
                                               ExecutorOptions options) {
  if (options.profile) fail("the Thrust launcher cannot time its steps", "use the launcher nvrtc.");
  return std::make_unique<ThrustExecutor>(std::move(plan), std::move(options));
}

}  // namespace perch::cuda
