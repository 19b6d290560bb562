#pragma once
#include <deque>
#include <memory>

#include "backends/cuda/toolkit/driver.h"
#include "core/base/system/process.h"

namespace perch::cuda {

// Device memory that the default stream has finished with, as far as its order goes, kept for its
// next array: freeing would wait for the GPU. The driver's pools would do, but for taking 32 MB
// and several milliseconds at first use. The context must be current for every call.
class SpareBlocks {
 public:
  struct Block {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
  };

  // One for each context, so that what is kept does not grow with the number of pipelines.
  [[nodiscard]] static std::shared_ptr<SpareBlocks> of(unsigned long long context_id,
                                                       std::size_t most_bytes);

  explicit SpareBlocks(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  // A block of `bytes` or a little more; its address is 0 if there is none.
  [[nodiscard]] Block take(std::size_t bytes);
  // Frees the oldest blocks if there are now too many.
  void keep(Block block);
  void free_all();

 private:
  void shrink_to(std::size_t bytes);

  std::size_t most_bytes_;
  ForkSafeMutex mutex_;
  std::deque<Block> blocks_;
  std::size_t bytes_ = 0;
};

}  // namespace perch::cuda
