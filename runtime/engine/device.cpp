#include "runtime/engine/device.h"

#include <charconv>

#include "backends/cuda/export/nvcc.h"
#include "core/base/source.h"
#include "core/base/text.h"
#include "io/profile/profile.h"

namespace perch {
namespace {

// The N of "cuda:N", or -1 for "cuda".
int gpu_index_in(const std::string& name) {
  if (name == "cuda") return -1;
  constexpr std::string_view prefix = "cuda:";
  if (name.starts_with(prefix)) {
    int index = -1;
    const char* end = name.data() + name.size();
    if (std::from_chars(name.data() + prefix.size(), end, index).ptr == end && index >= 0) {
      return index;
    }
  }
  fail(fmt::format("there is no device {}", quote(name)), "a device is auto, cpu, cuda or cuda:N.");
}

}  // namespace

Card card_of(const cuda::DeviceInfo& gpu) {
  return {.name = gpu.name,
          .capability = gpu.capability,
          .memory_megabytes = static_cast<double>(gpu.memory_bytes >> 20),
          .multiprocessors = static_cast<double>(gpu.multiprocessors),
          .megahertz = gpu.megahertz,
          .peak_gigabytes_per_second = gpu.peak_bytes_per_second / 1e9,
          .l2_bytes = static_cast<double>(gpu.l2_bytes),
          .limits = {.shared_bytes = gpu.shared_bytes,
                     .shared_bytes_per_sm = gpu.shared_bytes_per_sm,
                     .threads_per_sm = gpu.threads_per_sm,
                     .blocks_per_sm = gpu.blocks_per_sm,
                     .registers_per_sm = gpu.registers_per_sm}};
}

Device::Device(const Options& options)
    : uses_nvcc_(lower_case(options.launcher) == "thrust"),
      on_warning_(options.on_warning),
      allocator_{options.allocator.allocate, options.allocator.deallocate} {
  if (!allocator_.allocate != !allocator_.deallocate) {
    fail("an allocator needs both of its functions");
  }
  if (!options.arch.empty()) chosen_target_ = find_target(options.arch);
  const bool planned_for_cpu = chosen_target_ && !chosen_target_->is_gpu;
  const std::string name = lower_case(options.device);
  if (name == "cpu" || name == "auto") {
    is_automatic_ = name == "auto" && !planned_for_cpu;
    kind_ = is_automatic_ ? Kind::undecided : Kind::cpu;
    return;
  }
  index_ = gpu_index_in(name);
  if (planned_for_cpu)
    fail(fmt::format("a plan for {} cannot run on {}", chosen_target_->name, name));
  const auto count = static_cast<int>(cuda::devices().size());
  if (count == 0) {
    fail_machine(fmt::format("cannot run on {}: {}", name, cuda::why_no_device()),
                 "the device auto falls back to the CPU.");
  }
  if (index_ >= count)
    fail(fmt::format("there is no {}: the last GPU here is cuda:{}", name, count - 1));
}

std::string Device::why_no_gpu() const {
  if (!is_automatic_) return {};
  if (cuda::devices().empty()) return cuda::why_no_device();
  if (!cuda::default_device().is_supported()) return cuda::why_unsupported(cuda::default_device());
  if (!uses_nvcc_) return cuda::why_no_compiler();
  return cuda::find_nvcc().empty() ? "nvcc, which the Thrust launcher needs, was not found" : "";
}

bool Device::is_gpu() const {
  Kind kind = kind_;
  if (kind != Kind::undecided) return kind == Kind::gpu;
  const std::string cause = why_no_gpu();
  const bool is_first = kind_.compare_exchange_strong(kind, cause.empty() ? Kind::gpu : Kind::cpu);
  const bool may_have_gpu = !cuda::devices().empty() || cuda::has_faulty_driver();
  if (is_first && !cause.empty() && may_have_gpu && on_warning_) {
    on_warning_(fmt::format("running on the CPU, as the GPU cannot be used: {}", cause));
  }
  return kind_ == Kind::gpu;
}

std::string Device::name() const { return is_gpu() ? fmt::format("cuda:{}", gpu_index()) : "cpu"; }

int Device::gpu_index() const { return cuda::device_of(*context()).index; }

void Device::synchronize(Stream stream) const { cuda::synchronize(*context(), stream); }

Target Device::target() const {
  if (chosen_target_) return *chosen_target_;
  if (!is_gpu()) return find_target("cpu");
  const std::lock_guard lock(mutex_);
  const cuda::DeviceInfo& gpu = index_ < 0 ? cuda::default_device() : cuda::devices()[index_];
  return target_for_gpu(card_of(gpu));
}

const std::shared_ptr<cuda::Context>& Device::context() const {
  const std::lock_guard lock(mutex_);
  if (!context_) {
    context_ = cuda::open_context(index_);
    index_ = cuda::device_of(*context_).index;
  }
  return context_;
}

std::shared_ptr<cuda::DeviceMemory> Device::allocate(std::size_t bytes, Stream stream) const {
  return cuda::allocate(context(), bytes, stream, allocator_);
}

}  // namespace perch
