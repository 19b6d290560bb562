#pragma once
#include <cstddef>
#include <functional>
#include <memory>

#include "backends/cuda/device.h"
#include "core/base/types/storage.h"

namespace perch::cuda {

// A caller's source of device memory, ordered in a stream; without functions, Perch's own.
// `allocate` gives memory aligned to 16 bytes or more, and throws or gives null when it has none.
struct Allocator {
  std::function<void*(std::size_t bytes, CUstream_st* stream)> allocate;
  std::function<void(void* data, std::size_t bytes, CUstream_st* stream)> deallocate;
};

// Device memory, which may also back an Array. It may be dropped while its stream still uses it.
class DeviceMemory : public detail::Storage {
 public:
  [[nodiscard]] virtual void* data() const = 0;
  [[nodiscard]] virtual std::size_t bytes() const = 0;
  // Notes that the work now in `stream` fills the memory, so that `download` waits for it even if
  // the stream is gone by then. Without this, `download` waits for the default stream only.
  virtual void filled_by(CUstream_st* stream) = 0;
};

// Memory for use in `stream`, with its contents unset. Throws if the device has too little.
[[nodiscard]] std::shared_ptr<DeviceMemory> allocate(std::shared_ptr<Context> context,
                                                     std::size_t bytes, CUstream_st* stream,
                                                     const Allocator& allocator = {});

// These are ordered in `stream`. The first returns once `source` may change, and the second once
// `destination` is filled; the third does not wait.
void copy_to_device(const Context& context, void* destination, const void* source,
                    std::size_t bytes, CUstream_st* stream);
void copy_to_host(const Context& context, void* destination, const void* source, std::size_t bytes,
                  CUstream_st* stream);
void copy_on_device(const Context& context, void* destination, const void* source,
                    std::size_t bytes, CUstream_st* stream);

// Ordered in `stream`, and does not wait.
void fill_on_device(const Context& context, void* destination, std::uint8_t byte, std::size_t bytes,
                    CUstream_st* stream);

struct PointerInfo {
  // A kernel can read all but `host`, and the processor all but `device`.
  enum class Kind : std::uint8_t { host, pinned, managed, device };

  Kind kind = Kind::host;
  int device = -1;
};

// Needs no context. Without a driver, everything is on the host.
[[nodiscard]] PointerInfo locate(const void* pointer);

}  // namespace perch::cuda
