#include "runtime/streaming/spare_memory.h"

#include <algorithm>

#include "backends/cuda/transfer.h"
#include "runtime/streaming/host_memory.h"

namespace perch::streaming {

std::int64_t spare_host_memory() {
  constexpr std::int64_t least = 1 << 20;  // as a limit of 0 would mean none
  return std::max(free_host_memory() / 10 * 9, least);
}

std::int64_t spare_memory(const Device& device) {
  return device.is_gpu() ? cuda::free_bytes(*device.context()) / 10 * 9 : spare_host_memory();
}

}  // namespace perch::streaming
