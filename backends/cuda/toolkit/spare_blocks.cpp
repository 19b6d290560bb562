#include "backends/cuda/toolkit/spare_blocks.h"

#include <algorithm>
#include <map>

namespace perch::cuda {

std::shared_ptr<SpareBlocks> SpareBlocks::of(unsigned long long context_id,
                                             std::size_t most_bytes) {
  static ForkSafeMutex mutex;
  auto& known =
      made_once([] { return std::map<unsigned long long, std::weak_ptr<SpareBlocks>>(); });
  const std::lock_guard lock(mutex);
  std::shared_ptr<SpareBlocks> blocks = known[context_id].lock();
  if (!blocks) known[context_id] = blocks = std::make_shared<SpareBlocks>(most_bytes);
  return blocks;
}

SpareBlocks::Block SpareBlocks::take(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto found = std::find_if(blocks_.begin(), blocks_.end(), [&](const Block& block) {
    return block.bytes >= bytes && block.bytes - bytes <= bytes / 4;
  });
  if (found == blocks_.end()) return {};
  const Block block = *found;
  blocks_.erase(found);
  bytes_ -= block.bytes;
  return block;
}

void SpareBlocks::keep(Block block) {
  if (block.bytes > most_bytes_) {
    driver().cuMemFree(block.address);
    return;
  }
  const std::lock_guard lock(mutex_);
  blocks_.push_back(block);
  bytes_ += block.bytes;
  shrink_to(most_bytes_);
}

void SpareBlocks::free_all() {
  const std::lock_guard lock(mutex_);
  shrink_to(0);
}

void SpareBlocks::shrink_to(std::size_t bytes) {
  constexpr std::size_t most_blocks = 64;
  for (; bytes_ > bytes || blocks_.size() > most_blocks; blocks_.pop_front()) {
    driver().cuMemFree(blocks_.front().address);
    bytes_ -= blocks_.front().bytes;
  }
}

}  // namespace perch::cuda
