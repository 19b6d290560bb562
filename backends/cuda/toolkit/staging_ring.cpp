#include "backends/cuda/toolkit/staging_ring.h"

#include <algorithm>
#include <cstring>

namespace perch::cuda {
namespace {

constexpr std::size_t ring_segments = 8;
constexpr std::size_t smallest_segment = 32 << 10;
constexpr std::size_t largest_segment = 512 << 10;

constexpr std::size_t whole_words(std::size_t bytes) { return (bytes + 15) / 16 * 16; }

}  // namespace

StagingRing::StagingRing(const Context& context, std::size_t typical_bytes)
    : context_(context),
      segment_bytes_(
          std::clamp(4 * whole_words(typical_bytes), smallest_segment, largest_segment)) {
  const HousekeepingScope scope(context);
  for (std::size_t at = 0; at < ring_segments; ++at) drained_.emplace_back(context).create();
  require(driver().cuMemHostAlloc(&memory_, ring_segments * segment_bytes_, 0),
          "allocate pinned memory");
}

StagingRing::~StagingRing() {
  release_in(context_, [&] { driver().cuMemFreeHost(memory_); });
}

void StagingRing::upload(void* destination, const void* source, std::size_t bytes,
                         CUstream stream) {
  for (std::size_t done = 0; done < bytes;) {
    const std::size_t part = std::min(bytes - done, segment_bytes_);
    if (used_ + part > segment_bytes_) {
      drained_[segment_].record(stream);
      segment_ = (segment_ + 1) % ring_segments;
      used_ = 0;
      require(drained_[segment_].wait(), "finish the work on the GPU");
    }
    std::byte* slot = static_cast<std::byte*>(memory_) + segment_ * segment_bytes_ + used_;
    std::memcpy(slot, static_cast<const std::byte*>(source) + done, part);
    require(driver().cuMemcpyHtoDAsync(address_of(destination) + done, slot, part, stream),
            "copy a value to the GPU");
    used_ += whole_words(part);
    done += part;
  }
}

}  // namespace perch::cuda
