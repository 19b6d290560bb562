#include <algorithm>

#include "backends/cuda/toolkit/algorithms.h"
#include "backends/cuda/toolkit/device_step.h"
#include "core/base/text.h"
#include "core/base/types/types.h"

namespace perch::cuda {
namespace {

class AlgorithmStep final : public DeviceStep {
 public:
  AlgorithmStep(const Plan& plan, const Algorithm& algorithm, const Context& context,
                Workspace& workspace)
      : plan_(plan), algorithm_(algorithm), context_(context), workspace_(workspace) {
    using Kind = AlgorithmCall::Kind;
    call_.kind = compresses() ? Kind::compress : selects() ? Kind::select : Kind::sort;
    if (algorithm.kind == Algorithm::Kind::top) call_.kind = Kind::top;
    const Type type = plan.buffers[algorithm.source].type;
    call_.element_bytes = size_of(type);
    call_.has_sign = is_float(type) || is_signed_integer(type);
    call_.is_float = is_float(type);
  }

  void resize(const HostState& host, CUstream stream) override {
    const std::int64_t rows = algorithm_.rows == no_size ? 1 : host.size(algorithm_.rows);
    const std::int64_t row_length = host.size(algorithm_.row_length);
    call_.rows = rows;
    call_.row_length = row_length;
    if (is_empty()) return;
    if (!compresses()) call_.ranks_a_row = host.size(plan_.buffers[algorithm_.result].count) / rows;
    call_.workspace = nullptr;
    call(stream);
    workspace_.grow(temporary_, std::max<std::size_t>(call_.workspace_bytes, 1), stream);
    call_.workspace = temporary_.data();
    call_.workspace_bytes = temporary_.bytes();
    if (compresses()) workspace_.grow(kept_, sizeof(std::int64_t), stream);
    call_.kept = static_cast<std::int64_t*>(kept_.data());
  }

  void send_values(const HostState& host, CUstream stream) override {
    for (const BufferId id : {algorithm_.source, algorithm_.picks}) {
      if (id >= 0 && plan_.buffers[id].on_host()) workspace_.mirror(host, id, stream);
    }
  }

  void launch(HostState& host, CUstream stream) override {
    const std::span<void* const> addresses = workspace_.addresses();
    call_.source = addresses[algorithm_.source];
    call_.result = addresses[algorithm_.result];
    if (algorithm_.picks != no_buffer) call_.picks = addresses[algorithm_.picks];
    if (!is_empty()) call(stream);
    if (!compresses()) return;
    std::int64_t kept = 0;
    if (!is_empty()) copy_to_host(context_, &kept, call_.kept, sizeof kept, stream);
    host.set_length(algorithm_.result, kept);
  }

 private:
  [[nodiscard]] bool compresses() const { return algorithm_.kind == Algorithm::Kind::compress; }
  [[nodiscard]] bool selects() const { return algorithm_.kind == Algorithm::Kind::select; }
  [[nodiscard]] bool is_empty() const { return call_.rows == 0 || call_.row_length == 0; }

  void call(CUstream stream) {
    if (const char* failure = call_algorithm(call_, stream)) {
      fail_machine(fmt::format("cannot run {} on the GPU: {}", quote(algorithm_.op), failure));
    }
  }

  const Plan& plan_;
  const Algorithm& algorithm_;
  const Context& context_;
  Workspace& workspace_;
  AlgorithmCall call_;
  Workspace::Block temporary_;
  Workspace::Block kept_;
};

}  // namespace

std::unique_ptr<DeviceStep> make_algorithm_step(const Plan& plan, const Algorithm& algorithm,
                                                const Context& context, Workspace& workspace) {
  return std::make_unique<AlgorithmStep>(plan, algorithm, context, workspace);
}

}  // namespace perch::cuda
