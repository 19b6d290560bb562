#pragma once
#include <bit>
#include <cmath>
#include <limits>

#include "backends/cpu/simd/halves.h"
#include "backends/cpu/simd/keys.h"
#include "backends/cpu/simd/map.h"
#include "core/base/types/bfloat.h"

namespace perch::cpu::PERCH_ISA {

// A choice made with bits. Compilers keep a branch around floating-point work in `?:`.
template <class T>
T blend(bool condition, T a, T b) {
  using Bits = KeyOf<T>;
  const Bits mask = -Bits{condition};
  return std::bit_cast<T>(
      static_cast<Bits>((std::bit_cast<Bits>(a) & mask) | (std::bit_cast<Bits>(b) & ~mask)));
}

// clang-format off
template <class T> T same(T a) { return a; }
template <class T> bool nonzero(T a) { return a != 0; }
// clang-format on

template <class To, class From>
To saturated(From x) {
  using Limits = std::numeric_limits<To>;
  using Wide = std::conditional_t<sizeof(To) < 4, std::int32_t, To>;
  constexpr auto lowest = static_cast<From>(Limits::min());
  constexpr To half_range = Limits::max() / 2 + 1;
  constexpr From beyond = static_cast<From>(half_range) * 2;
  constexpr auto highest = std::bit_cast<From>(std::bit_cast<KeyOf<From>>(beyond) - 1);
  if constexpr (std::is_signed_v<To> && sizeof(To) == sizeof(From)) {
    const To end = Limits::max() ^ (std::bit_cast<To>(x) >> Limits::digits);
    const auto whole = static_cast<To>(blend<From>(std::fabs(x) < beyond, x, 0));
    return std::fabs(x) >= beyond ? end : whole;
  }
  if constexpr (std::is_unsigned_v<To> && sizeof(To) < 4) {
    const From positive = x > 0 ? x : 0;
    return static_cast<To>(static_cast<Wide>(positive < highest ? positive : highest));
  }
  From inside = blend<From>(x == x, x, 0);
  inside = blend(inside < lowest, lowest, inside);
  inside = blend(inside > highest, highest, inside);
  const auto whole = static_cast<Wide>(inside);
  if constexpr (static_cast<To>(highest) == Limits::max()) return static_cast<To>(whole);
  return blend<Wide>(x >= beyond, Limits::max(), whole);
}

inline Loop find_cast_loop(Type to, Type from) {
  if (from == Type::f16 && to == Type::f32) return from_halves;
  if (from == Type::f32 && to == Type::f16) return to_halves;
  if (from == Type::bf16 && to == Type::f32) return map<from_bfloat, float, std::uint16_t>;
  if (from == Type::f32 && to == Type::bf16) return map<to_bfloat, std::uint16_t, float>;
  if (is_only_stored(from) || is_only_stored(to)) return nullptr;
  return visit_number(from, [&]<class From>(From) -> Loop {
    if (to == Type::boolean) return map<nonzero<From>, u8, From>;
    return visit_number(to, [&]<class To>(To) -> Loop {
      if constexpr (std::is_floating_point_v<To>) {
        return map<same<From>, To, From>;
      } else if constexpr (std::is_floating_point_v<From>) {
        return map<saturated<To, From>, To, From>;
      } else if constexpr (sizeof(To) > sizeof(From)) {
        return map<same<From>, KeyOf<To>, From>;
      } else {
        return map<same<KeyOf<From>>, KeyOf<To>, KeyOf<From>>;
      }
    });
  });
}

}  // namespace perch::cpu::PERCH_ISA
