#pragma once
#include <hwy/highway.h>

#include <limits>

#include "backends/cpu/simd/widths.h"

// From f32 to u8 or u16, with the primitive before that. Compilers make several times the
// instructions of this, and most work on images ends with it.
namespace perch::cpu::PERCH_ISA {

using Singles = decltype(hn::Zero(singles));

// Stores a group of `rint(value(i))`, saturated, where `value` gives a vector from element i.
template <class To, class Function>
void store_rounded(To* out, const Function& value) {
  const Singles highest = hn::Set(singles, std::numeric_limits<To>::max());
#if HWY_TARGET == HWY_AVX2
  // A NaN passes this `min`, and then becomes the least i32. Packing saturates, but shuffles.
  const auto whole = [&](std::size_t i) {
    return _mm256_cvtps_epi32(hn::Min(highest, value(i)).raw);
  };
  auto* vectors = reinterpret_cast<__m256i*>(out);
  if constexpr (sizeof(To) == 1) {
    const __m256i bytes = _mm256_packus_epi16(_mm256_packs_epi32(whole(0), whole(8)),
                                              _mm256_packs_epi32(whole(16), whole(24)));
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    _mm256_storeu_si256(vectors, _mm256_permutevar8x32_epi32(bytes, order));
  } else {
    for (const std::size_t half : {0, 1}) {
      const __m256i words = _mm256_packus_epi32(whole(16 * half), whole(16 * half + 8));
      _mm256_storeu_si256(vectors + half, _mm256_permute4x64_epi64(words, 0b11'01'10'00));
    }
  }
#else
  const hn::Rebind<To, decltype(singles)> narrow;
  const hn::RebindToUnsigned<decltype(singles)> words;
  for (std::size_t i = 0; i < group_length; i += hn::Lanes(singles)) {
    const Singles given = value(i);
    const Singles inside =
        hn::Min(hn::IfThenElseZero(hn::Gt(given, hn::Zero(singles)), given), highest);
    // From 2^23 on, the low bits of a float count in ones.
    const Singles shifted = hn::Add(inside, hn::Set(singles, 0x1p23F));
    hn::StoreU(hn::TruncateTo(narrow, hn::BitCast(words, shifted)), narrow, out + i);
  }
#endif
}

// `To(rint(prim(a, b, c)))`, where `prim` is fma, mul, div or else nothing.
template <class To, Prim prim>
[[gnu::flatten]] void round_to(void* result, const Value& first, const Value& second,
                               const Value& third, std::size_t n, const Operation&) {
  const auto* a = static_cast<const float*>(first.data);
  const auto* b = static_cast<const float*>(second.data);
  const auto* c = static_cast<const float*>(third.data);
  const std::size_t steps[] = {first.step, second.step, third.step};
  for (auto *out = static_cast<To*>(result), *end = out + n; out != end; out += group_length) {
    store_rounded(out, [&](std::size_t i) {
      const auto load = [i](const float* at) { return hn::LoadU(singles, at + i); };
      if constexpr (prim == Prim::fma) return fused_lanes(singles, load(a), load(b), load(c));
      if constexpr (prim == Prim::mul) return hn::Mul(load(a), load(b));
      if constexpr (prim == Prim::div) return hn::Div(load(a), load(b));
      return load(a);
    });
    a += steps[0];
    b += steps[1];
    c += steps[2];
  }
}

}  // namespace perch::cpu::PERCH_ISA
