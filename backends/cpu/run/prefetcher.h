#pragma once
#include <span>

#include "backends/cpu/run/walk.h"
#include "backends/cpu/simd/memory.h"

namespace perch::cpu {

// An input that a kernel reads in runs of neighbours.
struct SequentialInput {
  const std::byte* base = nullptr;
  const Walk* walk = nullptr;
  std::int64_t bytes = 0;  // of an element

  // With the line that a block ends in, if it does not start on one.
  [[nodiscard]] std::size_t block_bytes() const {
    return block_length * walk->stride() * bytes + cache_line;
  }
};

// Fetches a later block's inputs, a share after each action on this block. Left to itself, the
// processor would wait for memory in the first actions and leave it idle in the rest.
class Prefetcher {
 public:
  // The later block is the one from element `first`.
  void start_block(std::span<const SequentialInput> inputs, std::int64_t first, std::size_t share) {
    inputs_ = inputs;
    first_ = first;
    share_ = share;
    lines_ = {};
  }

  void fetch_share() { take_shares(1).fetch_rest(); }

  // Leaves them to the caller, but for those in an input that ends first.
  [[nodiscard]] Lines take_shares(std::size_t count) {
    std::size_t bytes = count * share_;
    while (lines_.end - lines_.next < bytes && !inputs_.empty()) {
      bytes -= lines_.end - lines_.next;
      lines_.fetch_rest();
      open_next_input();
    }
    return lines_.take(bytes);
  }

 private:
  void open_next_input() {
    const SequentialInput& input = inputs_.front();
    const std::uintptr_t start =
        reinterpret_cast<std::uintptr_t>(input.base) + input.walk->address(first_) * input.bytes;
    lines_ = {start, start + input.block_bytes()};
    inputs_ = inputs_.subspan(1);
  }

  std::span<const SequentialInput> inputs_;
  std::int64_t first_ = 0;
  std::size_t share_ = 0;  // in bytes
  Lines lines_;
};

}  // namespace perch::cpu
