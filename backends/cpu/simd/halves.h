#pragma once
#include <hwy/highway.h>

#include "backends/cpu/simd/map.h"
#if !defined(__F16C__)
#include "core/base/types/half.h"
#endif

// Casts between f16 and f32. Highway's are four times as fast as Eigen's where the processor has
// instructions for them. Elsewhere they truncate and lose infinities, in version 1.0.3.
namespace perch::cpu::PERCH_ISA {

#if defined(__F16C__)
template <class To, class From>
[[gnu::flatten]] void cast_vectors(void* result, const Value& operand, const Value&, const Value&,
                                   std::size_t n, const Operation&) {
  namespace simd = hwy::HWY_NAMESPACE;
  const simd::Rebind<To, simd::ScalableTag<float>> to;
  const simd::Rebind<From, simd::ScalableTag<float>> from;
  const auto* in = static_cast<const From*>(operand.data);
  const std::size_t step = operand.step;
  auto* out = static_cast<To*>(result);
  for (const To* end = out + n; out != end; out += group_length, in += step) {
    for (std::size_t i = 0; i < group_length; i += simd::Lanes(to)) {
      if constexpr (sizeof(To) > sizeof(From)) {
        simd::StoreU(simd::PromoteTo(to, simd::LoadU(from, in + i)), to, out + i);
      } else {
        simd::StoreU(simd::DemoteTo(to, simd::LoadU(from, in + i)), to, out + i);
      }
    }
  }
}

inline constexpr Loop from_halves = cast_vectors<float, hwy::float16_t>;
inline constexpr Loop to_halves = cast_vectors<hwy::float16_t, float>;
#else
inline constexpr Loop from_halves = map<from_half, float, std::uint16_t>;
inline constexpr Loop to_halves = map<to_half, std::uint16_t, float>;
#endif

}  // namespace perch::cpu::PERCH_ISA
