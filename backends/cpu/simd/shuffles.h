#pragma once
#include "backends/cpu/simd/widths.h"

namespace perch::cpu::PERCH_ISA {

[[gnu::flatten]] inline void shuffle_bytes(std::byte* out, const std::byte* in,
                                           std::span<const Shuffle> shuffles) {
  const Shuffle* end = shuffles.data() + shuffles.size();
#pragma GCC unroll 4
  for (const Shuffle* one = shuffles.data(); one != end; ++one) {
    const std::size_t from = one->from;
    const std::size_t to = one->to;
#if HWY_TARGET == HWY_SCALAR
    for (std::int64_t k = 0; k < Shuffle::most_lanes; ++k) out[to + k] = in[from + one->order[k]];
#else
    const hn::FixedTag<u8, Shuffle::most_lanes> tag;
    const auto given = hn::LoadU(tag, reinterpret_cast<const u8*>(in + from));
    hn::StoreU(hn::TableLookupBytes(given, hn::LoadU(tag, one->order)), tag,
               reinterpret_cast<u8*>(out + to));
#endif
  }
}

using WordTag = hn::CappedTag<std::uint32_t, Shuffle::most_lanes>;

[[gnu::flatten]] inline void shuffle_words(std::byte* out, const std::byte* in,
                                           std::span<const Shuffle> shuffles) {
  const WordTag tag;
  const Shuffle* end = shuffles.data() + shuffles.size();
#pragma GCC unroll 4
  for (const Shuffle* one = shuffles.data(); one != end; ++one) {
    const auto given = hn::LoadU(tag, reinterpret_cast<const std::uint32_t*>(in + one->from));
    const auto order = hn::IndicesFromVec(tag, load_as(tag, one->order));
    hn::StoreU(hn::TableLookupLanes(given, order), tag,
               reinterpret_cast<std::uint32_t*>(out + one->to));
  }
}

// For elements of that many bytes.
inline ShuffleLoop find_shuffle_loop(std::size_t bytes) {
  constexpr std::int64_t words = hn::MaxLanes(WordTag());
  if (bytes >= 4 && 4 * words > Shuffle::most_lanes) return {4, words, shuffle_words};
  return {1, Shuffle::most_lanes, shuffle_bytes};
}

}  // namespace perch::cpu::PERCH_ISA
