#pragma once
#include <memory>

#include "runtime/engine/device.h"

namespace perch::streaming {

// The memory and stream of one chunk in flight. It is kept between runs, because pinning memory is
// slow.
struct ChunkBuffer {
  void reserve(const Device& device, std::size_t wanted);

  std::shared_ptr<CUstream_st> stream;
  std::shared_ptr<std::byte> host;
  std::shared_ptr<cuda::DeviceMemory> on_device;  // laid out as `host` is
  std::size_t bytes = 0;
};

}  // namespace perch::streaming
