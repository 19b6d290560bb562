#include "runtime/engine/device.h"

#include <algorithm>
#include <charconv>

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
  fail(cat("there is no device ", quote(name)), "a device is auto, cpu, cuda or cuda:N.");
}

}  // namespace

Device::Device(const Options& options)
    : allocator_{options.allocator.allocate, options.allocator.deallocate} {
  if (!allocator_.allocate != !allocator_.deallocate) {
    fail("an allocator needs both of its functions");
  }
  if (!options.arch.empty()) chosen_target_ = find_target(options.arch);
  const bool planned_for_cpu = chosen_target_ && !chosen_target_->is_gpu;
  const std::string name = lower_case(options.device);
  if (name == "cpu" || name == "auto") {
    may_use_gpu_ = name == "auto" && !planned_for_cpu;
    return;
  }
  index_ = gpu_index_in(name);
  if (planned_for_cpu) fail(cat("a plan for ", chosen_target_->name, " cannot run on ", name));
  const auto count = static_cast<int>(cuda::devices().size());
  if (count == 0) {
    fail_machine(cat("cannot run on ", name, ": ", cuda::why_no_device()),
                 "the device auto falls back to the CPU.");
  }
  if (index_ >= count) fail(cat("there is no ", name, ": the last GPU here is cuda:", count - 1));
}

bool Device::is_gpu() const { return may_use_gpu_ && !cuda::devices().empty(); }

std::string Device::name() const {
  return is_gpu() ? cat("cuda:", cuda::device_of(*context()).index) : "cpu";
}

Target Device::target() const {
  if (chosen_target_) return *chosen_target_;
  if (!is_gpu()) return find_target("cpu");
  const std::lock_guard lock(mutex_);
  const cuda::DeviceInfo& gpu = cuda::devices()[std::max(index_, 0)];
  return target_for_gpu(gpu.capability, gpu.name, gpu.shared_bytes);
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
