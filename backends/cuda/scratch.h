#pragma once
#include <cstddef>
#include <functional>
#include <memory>

#include "backends/cuda/memory.h"

namespace perch::cuda {

// Device memory that is kept from one use to the next. Uses take their turns, whatever their
// streams. It must outlive any graph that has captured a use.
class Scratch {
 public:
  virtual ~Scratch() = default;

  // Calls `queue` with room for `bytes`, which is for the work that it queues in `stream`.
  virtual void use(std::size_t bytes, CUstream_st* stream,
                   const std::function<void(std::byte*)>& queue) = 0;
};

[[nodiscard]] std::unique_ptr<Scratch> make_scratch(std::shared_ptr<Context> context,
                                                    Allocator allocator);

}  // namespace perch::cuda
