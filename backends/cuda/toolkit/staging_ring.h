#pragma once
#include <cstddef>
#include <deque>

#include "backends/cuda/toolkit/context.h"

namespace perch::cuda {

// Pinned memory that holds a snapshot of each upload until the GPU has read it. The host waits
// only if it gets a whole ring ahead. Uploads in different streams must be ordered by the caller.
class StagingRing {
 public:
  // `typical_bytes` is the most that one run uploads.
  StagingRing(const Context& context, std::size_t typical_bytes);
  StagingRing(const StagingRing&) = delete;
  StagingRing& operator=(const StagingRing&) = delete;
  ~StagingRing();

  // The context must be current. `source` may change as soon as this returns.
  void upload(void* destination, const void* source, std::size_t bytes, CUstream stream);

 private:
  const Context& context_;
  std::size_t segment_bytes_;
  std::deque<Event> drained_;  // for each segment, the end of the copies from it
  void* memory_ = nullptr;
  std::size_t segment_ = 0;
  std::size_t used_ = 0;  // of that segment
};

}  // namespace perch::cuda
