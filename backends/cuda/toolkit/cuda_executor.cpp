#include "backends/cuda/cuda_executor.h"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <utility>

#include "backends/common/stamp.h"
#include "backends/cuda/toolkit/device_step.h"
#include "core/base/text.h"

namespace perch::cuda {
namespace {

// Shows in Nsight; costs a few nanoseconds without it.
class NamedRange {
 public:
  explicit NamedRange(const std::string& name) { nvtxRangePushA(name.c_str()); }
  NamedRange(const NamedRange&) = delete;
  NamedRange& operator=(const NamedRange&) = delete;
  ~NamedRange() { nvtxRangePop(); }
};

// Whether runs share any device memory, so that their order matters.
bool has_state(const Plan& plan) {
  const auto kernel_has_state = [&](const Kernel& kernel) {
    return kernel.constant_bytes > 0 ||
           std::any_of(kernel.fields.begin(), kernel.fields.end(),
                       [](const Field& field) { return field.kind == Field::Kind::scratch; }) ||
           std::any_of(kernel.operands.begin(), kernel.operands.end(), [&](const Operand& operand) {
             return is_mirrored(plan, operand) ||
                    plan.buffers[operand.buffer].origin == Buffer::Origin::device;
           });
  };
  return !plan.algorithms.empty() ||
         std::any_of(plan.kernels.begin(), plan.kernels.end(), kernel_has_state);
}

class CudaExecutor final : public Executor {
 public:
  CudaExecutor(std::shared_ptr<const Plan> plan, ExecutorOptions options)
      : plan_(std::move(plan)),
        options_(std::move(options)),
        context_(*options_.context),
        has_state_(has_state(*plan_)),
        workspace_(*plan_, options_.context, options_.allocator),
        last_work_(context_),
        fill_counts_(plan_->buffers.size()) {
    const auto binaries =
        options_.compiler->compile(*plan_, context_.device().capability, options_.warn);
    const HousekeepingScope scope(context_);
    for (const Step& step : plan_->steps) {
      if (step.is_kernel) {
        const Kernel& kernel = plan_->kernels[step.index];
        stages_.push_back(
            {&step, join(kernel.ops, ", "),
             make_kernel_step(*plan_, kernel, *binaries[step.index], context_, workspace_)});
      } else {
        const Algorithm& algorithm = plan_->algorithms[step.index];
        stages_.push_back({&step, algorithm.op,
                           algorithm.native
                               ? make_callback_step(*plan_, algorithm, context_, workspace_)
                               : make_algorithm_step(*plan_, algorithm, context_, workspace_)});
      }
    }
  }
  CudaExecutor(const CudaExecutor&) = delete;
  CudaExecutor& operator=(const CudaExecutor&) = delete;
  ~CudaExecutor() override {
    release_in(context_, [&] { last_work_.wait(); });
  }

  void run(HostState& host, std::span<void* const> ports, CUstream stream) override {
    const ContextScope scope(context_);
    workspace_.bind_ports(ports);
    if ((has_state_ || options_.profile) && is_capturing(context_, stream)) {
      return capture(host, stream);
    }
    in_turn(stream, [&] {
      bool after_setup = false;
      for (Stage& stage : stages_) {
        const bool launched = prepare(stage, host, stream);
        if (!stage.step->setup) launch(stage, host, stream, after_setup);
        after_setup = launched;
      }
    });
  }

  void update(HostState& host, CUstream stream) override {
    if (!has_state_) return;
    const ContextScope scope(context_);
    if (is_capturing(context_, stream)) return prepare_outside_capture(host);
    prepare_all(host, stream);
  }

 private:
  struct Stage {
    const Step* step;
    std::string name;
    std::unique_ptr<DeviceStep> work;
    std::uint64_t sizes_version = ~std::uint64_t{0};  // that it has memory for
    Stamp setup_stamp{};                              // of what it read when it last ran
  };

  // Queues work behind this executor's earlier work, whichever stream that was in.
  template <class Queue>
  void in_turn(CUstream stream, const Queue& queue) {
    if (!has_state_) return queue();
    // A handle does not tell streams apart: each thread's default one has the same.
    unsigned long long id = 0;
    require(driver().cuStreamGetId(stream, &id), "use the stream");
    if (id != last_stream_id_) last_work_.hold_back(stream);
    last_stream_id_ = id;
    try {
      queue();
    } catch (...) {
      last_work_.record(stream);
      throw;
    }
    last_work_.record(stream);
  }

  // Does all that a step needs before it is launched, which for a setup step includes that.
  // Returns whether it launched the step.
  bool prepare(Stage& stage, HostState& host, CUstream stream) {
    if (stage.sizes_version != host.sizes_version()) {
      for (const BufferId id : stage.step->writes) workspace_.reserve(host, id, stream);
      stage.work->resize(host, stream);
      stage.sizes_version = host.sizes_version();
    }
    stage.work->send_values(host, stream);
    if (!stage.step->setup) return false;
    const Stamp now(host.sizes_version(), stage.step->reads,
                    [&](BufferId id) { return host.version(id) + fill_counts_[id]; });
    return stage.setup_stamp.remake_if_stale(now, [&] { launch(stage, host, stream, false); });
  }

  void prepare_all(HostState& host, CUstream stream) {
    in_turn(stream, [&] {
      for (Stage& stage : stages_) prepare(stage, host, stream);
    });
  }

  void launch(Stage& stage, HostState& host, CUstream stream, bool after_setup) {
    const NamedRange range(stage.name);
    if (options_.profile) {
      const double milliseconds =
          time_on_device(context_, stream, [&] { stage.work->launch(host, stream); });
      options_.profile(*plan_, *stage.step, milliseconds);
    } else if (after_setup) {
      stage.work->launch_after_setup(host, stream);
    } else {
      stage.work->launch(host, stream);
    }
    for (const BufferId id : stage.step->writes) ++fill_counts_[id];
  }

  // A captured upload would read the staging ring at each replay, long after it was reused.
  void prepare_outside_capture(HostState& host) {
    const HousekeepingScope scope(context_);
    prepare_all(host, context_.side_stream());
    require(last_work_.wait(), "finish the work on the GPU");
  }

  void capture(HostState& host, CUstream stream) {
    for (const Algorithm& algorithm : plan_->algorithms) {
      if (algorithm.kind != Algorithm::Kind::compress) continue;
      fail(plan_->buffers[algorithm.result].span,
           fmt::format("{} waits for its length, so no CUDA graph can capture it",
                       quote(algorithm.op)));
    }
    prepare_outside_capture(host);
    workspace_.keep_outgrown();
    for (Stage& stage : stages_) {
      if (!stage.step->setup) stage.work->launch(host, stream);
    }
  }

  std::shared_ptr<const Plan> plan_;
  ExecutorOptions options_;
  const Context& context_;
  bool has_state_;
  Workspace workspace_;
  std::vector<Stage> stages_;
  Event last_work_;
  unsigned long long last_stream_id_ = 0;
  std::vector<std::uint64_t> fill_counts_;  // how often a step has written each buffer
};

}  // namespace

std::unique_ptr<Executor> make_executor(std::shared_ptr<const Plan> plan, ExecutorOptions options) {
  if (!options.context) options.context = open_context();
  if (!options.compiler) options.compiler = std::make_shared<Compiler>();
  return std::make_unique<CudaExecutor>(std::move(plan), std::move(options));
}

}  // namespace perch::cuda
