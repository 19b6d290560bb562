#pragma once
#include <hwy/highway.h>

#include "backends/cpu/simd/loop_set.h"
#include "backends/cpu/simd/widths.h"

namespace perch::cpu::PERCH_ISA {

// The delays of a few vectors stay in registers, and hide each other's latency.
[[gnu::flatten]] inline void filter_section(double* rows, std::size_t rounds, std::size_t width,
                                            const Section& section) {
  const hn::ScalableTag<double> tag;
  constexpr std::size_t lanes = hn::MaxLanes(hn::ScalableTag<double>());
  constexpr std::size_t count = 4;
  static_assert(group_length % (count * lanes) == 0);
  const auto b0 = hn::Set(tag, section.forward[0]);
  const auto b1 = hn::Set(tag, section.forward[1]);
  const auto b2 = hn::Set(tag, section.forward[2]);
  const auto a1 = hn::Set(tag, section.back[0]);
  const auto a2 = hn::Set(tag, section.back[1]);
  for (std::size_t first = 0; first < width; first += count * lanes) {
    decltype(hn::Zero(tag)) near[count];
    decltype(hn::Zero(tag)) far[count];
#pragma GCC unroll 4
    for (std::size_t k = 0; k < count; ++k) {
      near[k] = hn::LoadU(tag, section.delays[0] + first + k * lanes);
      far[k] = hn::LoadU(tag, section.delays[1] + first + k * lanes);
    }
    for (std::size_t round = 0; round < rounds; ++round) {
      double* const row = rows + round * width + first;
#pragma GCC unroll 4
      for (std::size_t k = 0; k < count; ++k) {
        const auto x = hn::LoadU(tag, row + k * lanes);
        const auto y = fused_lanes(tag, b0, x, near[k]);
        near[k] = fused_lanes(tag, a1, y, fused_lanes(tag, b1, x, far[k]));
        far[k] = fused_lanes(tag, a2, y, hn::Mul(b2, x));
        hn::StoreU(y, tag, row + k * lanes);
      }
    }
#pragma GCC unroll 4
    for (std::size_t k = 0; k < count; ++k) {
      hn::StoreU(near[k], tag, section.delays[0] + first + k * lanes);
      hn::StoreU(far[k], tag, section.delays[1] + first + k * lanes);
    }
  }
}

}  // namespace perch::cpu::PERCH_ISA
