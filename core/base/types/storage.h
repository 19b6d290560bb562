#pragma once
#include <cstddef>

namespace perch::detail {

// Keeps an Array's memory alive. A back end derives from it for memory on a device.
class Storage {
 public:
  virtual ~Storage() = default;
  // Waits for the work that fills the memory, then copies `bytes` from `source` to the host.
  virtual void download(void* destination, const void* source, std::size_t bytes) const = 0;
};

}  // namespace perch::detail
