#pragma once
#include <cstddef>
#include <memory>

#include "backends/cuda/device.h"

// What overlapping copies with kernels takes.
namespace perch::cuda {

// Host memory that the GPU can copy from and to while it computes.
[[nodiscard]] std::shared_ptr<std::byte> allocate_pinned(std::shared_ptr<Context> context,
                                                         std::size_t bytes);
// A stream that does not wait for the default one.
[[nodiscard]] std::shared_ptr<CUstream_st> make_stream(std::shared_ptr<Context> context);
[[nodiscard]] std::int64_t free_bytes(const Context& context);

}  // namespace perch::cuda
