#pragma once
#include "backends/cuda/compile/compiler.h"
#include "backends/cuda/toolkit/workspace.h"

namespace perch::cuda {

// One step of a plan on a GPU. The context must be current for every call.
class DeviceStep {
 public:
  virtual ~DeviceStep() = default;

  // Gets its working memory for the current shapes.
  virtual void resize(const HostState& host, CUstream stream) = 0;
  // Brings the values that it reads up to date on the device.
  virtual void send_values(const HostState& host, CUstream stream) = 0;
  // Queues the work, and nothing that could not be captured, unless it must wait for a length.
  virtual void launch(HostState& host, CUstream stream) = 0;
  // The same, where the step before it was a setup step that has just been launched.
  virtual void launch_after_setup(HostState& host, CUstream stream) { launch(host, stream); }
};

[[nodiscard]] std::unique_ptr<DeviceStep> make_kernel_step(const Plan& plan, const Kernel& kernel,
                                                           const Binary& binary,
                                                           const Context& context,
                                                           Workspace& workspace);

[[nodiscard]] std::unique_ptr<DeviceStep> make_algorithm_step(const Plan& plan,
                                                              const Algorithm& algorithm,
                                                              const Context& context,
                                                              Workspace& workspace);

[[nodiscard]] std::unique_ptr<DeviceStep> make_callback_step(const Plan& plan,
                                                             const Algorithm& algorithm,
                                                             const Context& context,
                                                             const Workspace& workspace);

}  // namespace perch::cuda
