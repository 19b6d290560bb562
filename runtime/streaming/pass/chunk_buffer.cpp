#include "runtime/streaming/pass/chunk_buffer.h"

#include "backends/cuda/transfer.h"
#include "perch/array.hpp"

namespace perch::streaming {

void ChunkBuffer::reserve(const Device& device, std::size_t wanted) {
  if (wanted <= bytes) return;
  bytes = 0;
  host.reset();
  on_device.reset();
  if (device.is_gpu()) {
    if (!stream) stream = cuda::make_stream(device.context());
    host = cuda::allocate_pinned(device.context(), wanted);
    on_device = device.allocate(wanted, stream.get());
  } else {
    const auto memory = std::make_shared<Array>(Type::u8, Dims{static_cast<std::int64_t>(wanted)});
    host = {memory, static_cast<std::byte*>(memory->view().data)};
  }
  bytes = wanted;
}

}  // namespace perch::streaming
