#pragma once
#include <span>

#include "backends/cpu/memory.h"

namespace perch::cpu {

// Memory that a kernel reads from start to end.
struct Sweep {
  const std::byte* start = nullptr;
  std::size_t element_bytes = 0;  // of all its channels
};

// Fetches a later block's inputs, a share after each action on this block. Left to itself, the
// processor would wait for memory in the first actions and leave it idle in the rest.
class Lookahead {
 public:
  void start_block(std::span<const Sweep> sweeps, std::size_t first, std::size_t share) {
    sweeps_ = sweeps;
    first_ = first + blocks_ahead * block_length;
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
  static constexpr std::size_t blocks_ahead = 2;

  bool open_next_sweep() {
    if (sweeps_.empty()) return false;
    const Sweep& sweep = sweeps_.front();
    next_ = reinterpret_cast<std::uintptr_t>(sweep.start) + first_ * sweep.element_bytes;
    end_ = next_ + block_length * sweep.element_bytes;
    sweeps_ = sweeps_.subspan(1);
    return true;
  }

  std::span<const Sweep> sweeps_;
  std::size_t first_ = 0;
  std::size_t share_ = 0;  // in cache lines
  std::uintptr_t next_ = 0;
  std::uintptr_t end_ = 0;
};

}  // namespace perch::cpu
