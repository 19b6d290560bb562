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
  if (!device.is_gpu()) return spare_host_memory();
  // The driver counts the page cache as used, and a run's copies on the host need the same memory.
  if (cuda::device_of(*device.context()).is_integrated) return spare_host_memory() / 2;
  return cuda::free_bytes(*device.context()) / 10 * 9;
}

}  // namespace perch::streaming
