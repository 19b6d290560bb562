#pragma once
#include <hwy/highway.h>

#include <cmath>

#include "backends/cpu/simd/map.h"

// Loops that widen an operand. Compilers load a whole vector and take it apart, which is slower
// than widening each part as it is loaded.
namespace perch::cpu::PERCH_ISA {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> singles;

// `hn::MulAdd` rounds twice where a processor has no instruction for it.
template <class Tag, class Vector>
Vector fused_lanes([[maybe_unused]] Tag tag, Vector a, Vector b, Vector c) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(a, b, c);
#else
  hn::TFromD<Tag> lanes[3][hn::MaxLanes(Tag())];
  hn::StoreU(a, tag, lanes[0]);
  hn::StoreU(b, tag, lanes[1]);
  hn::StoreU(c, tag, lanes[2]);
  for (std::size_t i = 0; i < hn::Lanes(tag); ++i)
    lanes[2][i] = std::fma(lanes[0][i], lanes[1][i], lanes[2][i]);
  return hn::LoadU(tag, lanes[2]);
#endif
}

template <class Tag, class From>
auto load_as(Tag tag, const From* at) {
  using To = hn::TFromD<Tag>;
  const auto given = hn::LoadU(hn::Rebind<From, Tag>(), at);
  if constexpr (std::is_same_v<To, From>) {
    return given;
  } else if constexpr (std::is_floating_point_v<To> && std::is_integral_v<From>) {
    return hn::ConvertTo(tag, hn::PromoteTo(hn::RebindToSigned<Tag>(), given));
  } else {
    return hn::PromoteTo(tag, given);
  }
}

template <class To, class From>
[[gnu::flatten]] void widen(void* result, const Value& values, const Value&, const Value&,
                            std::size_t n, const Operation&) {
  const hn::ScalableTag<To> tag;
  const auto* in = static_cast<const From*>(values.data);
  const std::size_t step = values.step;
  for (auto *out = static_cast<To*>(result), *end = out + n; out != end; out += group_length) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < group_length; i += hn::Lanes(tag)) {
      hn::StoreU(load_as(tag, in + i), tag, out + i);
    }
    in += step;
  }
}

template <class T>
[[gnu::flatten]] void choose(void* result, const Value& first, const Value& second,
                             const Value& third, std::size_t n, const Operation&) {
  const hn::ScalableTag<T> tag;
  const auto* conditions = static_cast<const u8*>(first.data);
  const auto* a = static_cast<const T*>(second.data);
  const auto* b = static_cast<const T*>(third.data);
  const std::size_t steps[] = {first.step, second.step, third.step};
  for (auto *out = static_cast<T*>(result), *end = out + n; out != end; out += group_length) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < group_length; i += hn::Lanes(tag)) {
      const auto is_false = hn::Eq(load_as(tag, conditions + i), hn::Zero(tag));
      hn::StoreU(hn::IfThenElse(is_false, hn::LoadU(tag, b + i), hn::LoadU(tag, a + i)), tag,
                 out + i);
    }
    conditions += steps[0];
    a += steps[1];
    b += steps[2];
  }
}

// Null for the rest.
inline Loop find_widening_loop(Prim prim, Type type, Type operand) {
  if (prim == Prim::select && size_of(type) == 2) return choose<std::uint16_t>;
  if (prim == Prim::select && size_of(type) == 4) return choose<std::uint32_t>;
  if (prim != Prim::cast) return nullptr;
  if (operand == Type::u8 && (type == Type::u32 || type == Type::i32))
    return widen<std::uint32_t, u8>;
  if (type != Type::f32) return nullptr;
  if (operand == Type::u8) return widen<float, u8>;
  return operand == Type::u16 ? widen<float, std::uint16_t> : nullptr;
}

}  // namespace perch::cpu::PERCH_ISA
