#include "backends/cuda/transfer.h"

#include <utility>

#include "backends/cuda/toolkit/context.h"

namespace perch::cuda {

std::shared_ptr<std::byte> allocate_pinned(std::shared_ptr<Context> context, std::size_t bytes) {
  const HousekeepingScope scope(*context);
  void* data = nullptr;
  require(driver().cuMemHostAlloc(&data, bytes, 0), "allocate pinned memory");
  return {static_cast<std::byte*>(data), [owner = std::move(context)](std::byte* pinned) {
            release_in(*owner, [&] { driver().cuMemFreeHost(pinned); });
          }};
}

std::shared_ptr<CUstream_st> make_stream(std::shared_ptr<Context> context) {
  const HousekeepingScope scope(*context);
  CUstream stream = nullptr;
  require(driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "make a stream");
  return {stream, [owner = std::move(context)](CUstream made) {
            release_in(*owner, [&] { driver().cuStreamDestroy(made); });
          }};
}

std::int64_t free_bytes(const Context& context) {
  const HousekeepingScope scope(context);
  std::size_t free = 0;
  std::size_t total = 0;
  require(driver().cuMemGetInfo(&free, &total), "ask for the GPU's free memory");
  return static_cast<std::int64_t>(free);
}

}  // namespace perch::cuda
