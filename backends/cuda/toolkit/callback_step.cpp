#include "backends/common/callback_call.h"
#include "backends/cuda/toolkit/device_step.h"

namespace perch::cuda {
namespace {

class CallbackStep final : public DeviceStep {
 public:
  CallbackStep(const Plan& plan, const Algorithm& algorithm, const Context& context,
               const Workspace& workspace)
      : context_(context),
        workspace_(workspace),
        call_(std::in_place, plan, algorithm, Memory::device) {}
  CallbackStep(const CallbackStep&) = delete;
  CallbackStep& operator=(const CallbackStep&) = delete;
  // The callback may own a library's handles.
  ~CallbackStep() override {
    release_in(context_, [&] { call_.reset(); });
  }

  // Earlier steps have put all that it reads in device memory.
  void resize(const HostState& /*host*/, CUstream /*stream*/) override {}
  void send_values(const HostState& /*host*/, CUstream /*stream*/) override {}

  void launch(HostState& host, CUstream stream) override {
    call_->run(host, workspace_.addresses(), stream);
  }

 private:
  const Context& context_;
  const Workspace& workspace_;
  std::optional<CallbackCall> call_;
};

}  // namespace

std::unique_ptr<DeviceStep> make_callback_step(const Plan& plan, const Algorithm& algorithm,
                                               const Context& context, const Workspace& workspace) {
  return std::make_unique<CallbackStep>(plan, algorithm, context, workspace);
}

}  // namespace perch::cuda
