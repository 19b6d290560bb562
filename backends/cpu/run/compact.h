#pragma once
#include <cstring>

#include "backends/cpu/simd/loop_set.h"
#include "core/base/system/stop.h"

namespace perch::cpu {

// Copies the elements whose mask is not 0, and says how many there were.
inline std::size_t compact(void* out, const void* in, const std::uint8_t* mask, std::size_t bytes,
                           std::size_t n) {
  // Every element is written, to spare a branch, so stop at the last that is kept.
  while (n > 0 && mask[n - 1] == 0) --n;
  std::size_t kept = 0;
  visit_width(bytes, [&]<class T>(T) {
    in_stoppable_pieces(n, [=, &kept](std::size_t begin, std::size_t end) {
      std::size_t next = kept;
      for (std::size_t i = begin; i < end; ++i) {
        std::memmove(static_cast<T*>(out) + next, static_cast<const T*>(in) + i, sizeof(T));
        next += mask[i] != 0 ? 1 : 0;
      }
      kept = next;
    });
  });
  return kept;
}

}  // namespace perch::cpu
