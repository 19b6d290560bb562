#pragma once
#include <span>

#include "backends/cpu/memory.h"
#include "backends/cpu/walk.h"

namespace perch::cpu {

// An input that a kernel reads in runs of neighbours.
struct Sweep {
  const std::byte* base = nullptr;
  const Walk* walk = nullptr;
  std::int64_t bytes = 0;  // of an element

  [[nodiscard]] std::size_t block_bytes() const { return block_length * walk->stride() * bytes; }
};

// Fetches a later block's inputs, a share after each action on this block. Left to itself, the
// processor would wait for memory in the first actions and leave it idle in the rest.
class Lookahead {
 public:
  // The later block is the one from element `first`.
  void start_block(std::span<const Sweep> sweeps, std::int64_t first, std::size_t share) {
    sweeps_ = sweeps;
    first_ = first;
    share_ = share;
    next_ = end_ = 0;
  }

  void fetch_share() {
    for (std::size_t line = 0; line < share_; ++line, next_ += cache_line) {
      if (next_ == end_ && !open_next_sweep()) return;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the array, where no pointer may
      __builtin_prefetch(reinterpret_cast<const void*>(next_), 0, 2);
    }
  }

 private:
  bool open_next_sweep() {
    if (sweeps_.empty()) return false;
    const Sweep& sweep = sweeps_.front();
    next_ =
        reinterpret_cast<std::uintptr_t>(sweep.base) + sweep.walk->address(first_) * sweep.bytes;
    end_ = next_ + sweep.block_bytes();
    sweeps_ = sweeps_.subspan(1);
    return true;
  }

  std::span<const Sweep> sweeps_;
  std::int64_t first_ = 0;
  std::size_t share_ = 0;  // in cache lines
  std::uintptr_t next_ = 0;
  std::uintptr_t end_ = 0;
};

}  // namespace perch::cpu
