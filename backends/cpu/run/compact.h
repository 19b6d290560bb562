#pragma once
#include <cstring>

#include "backends/cpu/simd/loop_set.h"

namespace perch::cpu {

// Copies the elements whose mask is not 0, and says how many there were.
inline std::size_t compact(void* out, const void* in, const std::uint8_t* mask, std::size_t bytes,
                           std::size_t n) {
  // Every element is written, to spare a branch, so stop at the last that is kept.
  while (n > 0 && mask[n - 1] == 0) --n;
  std::size_t kept = 0;
  visit_width(bytes, [&]<class T>(T) {
    for (std::size_t i = 0; i < n; ++i) {
      std::memmove(static_cast<T*>(out) + kept, static_cast<const T*>(in) + i, sizeof(T));
      kept += mask[i] != 0 ? 1 : 0;
    }
  });
  return kept;
}

}  // namespace perch::cpu
