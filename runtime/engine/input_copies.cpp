#include "runtime/engine/input_copies.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <functional>

namespace perch {
namespace {

constexpr std::size_t alignment = 16;  // of the widest load

bool is_overwritten_too_soon(const Plan& plan, std::span<void* const> addresses,
                             std::size_t input) {
  for (std::size_t output = plan.input_count; output < plan.ports.size(); ++output) {
    if (addresses[output] == addresses[input] &&
        std::ranges::count(plan.ports[output].may_overwrite, input) == 0) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::size_t InputCopies::find_copies(const HostState& host, std::span<void* const> addresses) {
  const Plan& plan = host.plan();
  copies_.clear();
  std::size_t total = 0;
  for (std::size_t port = 0; port < plan.input_count; ++port) {
    if (!plan.ports[port].used || !is_overwritten_too_soon(plan, addresses, port)) continue;
    const View& layout = host.port(port);
    if (layout.size() == 0) continue;
    std::int64_t before = 0;
    std::int64_t count = layout.strides.empty() ? layout.size() : 1;
    for (std::size_t axis = 0; axis < layout.strides.size(); ++axis) {
      const std::int64_t reach = (layout.shape[axis] - 1) * layout.strides[axis];
      before += std::max<std::int64_t>(-reach, 0);
      count += std::abs(reach);
    }
    const std::size_t element = size_of(plan.buffers[plan.ports[port].buffer].type);
    copies_.push_back({port, before * element, count * element, total});
    total += (count * element + alignment - 1) / alignment * alignment;
  }
  return total;
}

void InputCopies::run(Executor& executor, HostState& host, std::span<void* const> addresses,
                      Stream stream) {
  const std::size_t bytes = find_copies(host, addresses);
  if (copies_.empty()) return executor.run(host, addresses, stream);

  const auto copy_and_run = [&](std::byte* memory) {
    addresses_.assign(addresses.begin(), addresses.end());
    for (const Copy& copy : copies_) {
      const std::byte* from = static_cast<std::byte*>(addresses[copy.port]) - copy.before;
      std::byte* to = memory + copy.offset;
      if (device_.is_gpu()) {
        cuda::copy_on_device(*device_.context(), to, from, copy.bytes, stream);
      } else {
        std::memcpy(to, from, copy.bytes);
      }
      addresses_[copy.port] = to + copy.before;
    }
    executor.run(host, addresses_, stream);
  };
  if (device_.is_gpu()) {
    if (!on_gpu_) on_gpu_ = cuda::make_scratch(device_.context(), device_.allocator());
    return on_gpu_->use(bytes, stream, std::cref(copy_and_run));
  }
  if (const auto needed = static_cast<std::int64_t>(bytes); !on_host_ || on_host_.size() < needed) {
    on_host_ = {};
    on_host_ = Array(Type::u8, {needed});
  }
  copy_and_run(static_cast<std::byte*>(on_host_.view().data));
}

}  // namespace perch
