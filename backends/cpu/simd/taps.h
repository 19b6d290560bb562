#pragma once
#include <hwy/highway.h>

#include <algorithm>

#include "backends/cpu/simd/widths.h"
#include "core/base/types/types.h"

// Weighted sums of rows that lie anywhere. They stay in registers from the first tap to the last.
namespace perch::cpu::PERCH_ISA {

template <class T, class Sample, TapForm form, std::size_t count>
void add_taps_at(T* out, const Value& start, std::span<const Tap> taps, std::size_t first) {
  const hn::ScalableTag<T> tag;
  const std::size_t lanes = hn::Lanes(tag);
  const auto* starts = static_cast<const T*>(start.data);
  decltype(hn::Zero(tag)) sums[count];
#pragma GCC unroll 8
  for (std::size_t k = 0; k < count; ++k) {
    sums[k] = start.step == 0 ? hn::Set(tag, *starts) : hn::LoadU(tag, starts + first + k * lanes);
  }
  for (const Tap& tap : taps) {
    const auto* samples = static_cast<const Sample*>(tap.samples) + first;
    const auto same_weight = hn::Set(tag, from_word<T>(tap.weight));
#pragma GCC unroll 8
    for (std::size_t k = 0; k < count; ++k) {
      const auto sample = load_as(tag, samples + k * lanes);
      if constexpr (form == TapForm::rounded) {
        sums[k] = hn::Add(hn::Mul(sample, same_weight), sums[k]);
      } else if constexpr (form == TapForm::fused) {
        sums[k] = fused_lanes(tag, sample, same_weight, sums[k]);
      } else {
        const auto weight = hn::LoadU(tag, static_cast<const T*>(tap.weights) + first + k * lanes);
        const auto added = fused_lanes(tag, sample, weight, sums[k]);
        sums[k] = form == TapForm::varying
                      ? added
                      : hn::IfThenElse(hn::Eq(weight, hn::Zero(tag)), sums[k], added);
      }
    }
  }
#pragma GCC unroll 8
  for (std::size_t k = 0; k < count; ++k) hn::StoreU(sums[k], tag, out + first + k * lanes);
}

// The last sums overlap those before.
template <class T, class Sample, TapForm form>
[[gnu::flatten]] void add_taps(void* result, const Value& given, std::span<const Tap> taps,
                               std::size_t n, Lines ahead) {
  constexpr std::size_t lanes = hn::MaxLanes(hn::ScalableTag<T>());
  constexpr std::size_t many = 8;  // enough sums to hide their latency
  constexpr std::size_t few = 2;
  auto* out = static_cast<T*>(result);
  const Value start = given;
  const std::size_t lines = (ahead.end - ahead.next) / cache_line * many * lanes / n + 1;
  std::size_t i = 0;
  for (; i + many * lanes <= n; i += many * lanes) {
    ahead.fetch(lines);
    add_taps_at<T, Sample, form, many>(out, start, taps, i);
  }
  for (; i < n; i += few * lanes) {
    add_taps_at<T, Sample, form, few>(out, start, taps, std::min(i, n - few * lanes));
  }
  ahead.fetch_rest();
}

template <class Sample>
TapLoop find_fused_tap_loop(TapForm form) {
  if (form == TapForm::fused) return add_taps<float, Sample, TapForm::fused>;
  return form == TapForm::varying ? add_taps<float, Sample, TapForm::varying> : nullptr;
}

inline TapLoop find_tap_loop(Type type, Type samples, TapForm form) {
  if (type == Type::f64 && samples == type) {
    if (form == TapForm::fused) return add_taps<double, double, TapForm::fused>;
    return form == TapForm::rounded ? add_taps<double, double, TapForm::rounded> : nullptr;
  }
  if (type != Type::f32) return nullptr;
  if (samples == Type::u8) return find_fused_tap_loop<u8>(form);
  if (samples == Type::u16) return find_fused_tap_loop<std::uint16_t>(form);
  if (samples != type) return nullptr;
  if (form == TapForm::rounded) return add_taps<float, float, TapForm::rounded>;
  if (form == TapForm::optional) return add_taps<float, float, TapForm::optional>;
  return find_fused_tap_loop<float>(form);
}

}  // namespace perch::cpu::PERCH_ISA
