#pragma once
#include <bit>
#include <cmath>

#include "backends/cpu/simd/keys.h"
#include "backends/cpu/simd/map.h"

// The exact primitives, written without branches so that they vectorise.
namespace perch::cpu::PERCH_ISA {

// Narrow integers would be promoted to int, whose overflow is undefined.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4, unsigned, T>;

// clang-format off
template <class T> T plus(T a, T b) { return a + b; }
template <class T> T minus(T a, T b) { return a - b; }
template <class T> T times(T a, T b) { return Wrapping<T>{a} * b; }
template <class T> T over(T a, T b) { return a / b; }
template <class T> T negated(T a) { return -a; }
template <class T> T both(T a, T b) { return a & b; }
template <class T> T either(T a, T b) { return a | b; }
template <class T> T differing(T a, T b) { return a ^ b; }
template <class T> T inverted(T a) { return ~a; }
template <class T> bool equal(T a, T b) { return a == b; }
template <class T> bool unequal(T a, T b) { return a != b; }
template <class T> bool less(T a, T b) { return a < b; }
template <class T> bool at_most(T a, T b) { return a <= b; }
template <class T> T chosen(u8 condition, T a, T b) { return condition != 0 ? a : b; }
template <class T> T fused(T a, T b, T c) { return std::fma(a, b, c); }
template <class T> T root(T a) { return std::sqrt(a); }
template <class T> T rounded_down(T a) { return std::floor(a); }
template <class T> T rounded_up(T a) { return std::ceil(a); }
template <class T> T truncated(T a) { return std::trunc(a); }
template <class T> T rounded(T a) { return std::rint(a); }
template <class T> T with_sign(T a, T b) { return std::copysign(a, b); }
inline u8 opposite(u8 a) { return a ^ 1U; }
// clang-format on

template <class T>
T magnitude(T a) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::fabs(a);
  } else {
    const auto bits = static_cast<std::make_unsigned_t<T>>(a);
    return a < T{1} && std::is_signed_v<T> ? -bits : bits;
  }
}

template <class T>
T lesser(T a, T b) {
  const T one_way = a < b ? a : b;
  if constexpr (std::is_integral_v<T>) {
    return one_way;
  } else {
    // The two differ only for a NaN or for zeros, and their union is then the NaN or -0.
    const T other_way = b < a ? b : a;
    return std::bit_cast<T>(std::bit_cast<KeyOf<T>>(one_way) | std::bit_cast<KeyOf<T>>(other_way));
  }
}

template <class T>
T greater(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return a < b ? b : a;
  } else {
    return -lesser(-a, -b);
  }
}

template <class T, T (*extreme)(T, T)>
T skipping_nan(T a, T b) {
  return extreme(a != a ? b : a, b != b ? a : b);
}

template <class T>
T shifted_left(T a, T count) {
  constexpr T bits = 8 * sizeof(T);
  const T shifted = Wrapping<T>{a} << (count & (bits - 1));
  return count < bits ? shifted : 0;
}

template <class T>
T shifted_right(T a, T count) {
  constexpr std::make_unsigned_t<T> last = 8 * sizeof(T) - 1;
  const std::make_unsigned_t<T> distance = count;
  const T shifted = a >> (distance < last ? distance : last);
  return std::is_signed_v<T> || distance <= last ? shifted : 0;
}

template <class T>
T floor_quotient(T a, T b) {
  if constexpr (sizeof(T) < 8) {
    // A double holds enough bits that rounding never carries the quotient over an integer.
    const double quotient = std::floor(static_cast<double>(a) / (b + (b == 0)));
    constexpr double to_low_bits = 0x1.8p52;
    return static_cast<T>(std::bit_cast<std::uint64_t>(quotient + to_low_bits)) * (b != 0);
  } else if constexpr (std::is_signed_v<T>) {
    if (b == 0 || b == -1) return times<std::uint64_t>(a, b);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
  } else {
    return b == 0 ? 0 : a / b;
  }
}

template <class T>
T floor_remainder(T a, T b) {
  using Bits = std::make_unsigned_t<T>;
  return minus<Bits>(a, times<Bits>(floor_quotient(a, b), b)) * (b != 0);
}

// Positions are i64, for which no processor divides vectors. But they are small, and their divisor
// is often a power of two.
template <bool remainder>
[[gnu::flatten]] void divide_i64(void* out, const Value& a, const Value& b, const Value&,
                                 std::size_t n, const Operation&) {
  using T = std::int64_t;
  const auto each = [&](auto function) { for_each_element<T, T, T, T>(function, out, a, b, b, n); };
  const T divisor = *static_cast<const T*>(b.data);
  if (b.step == 0 && divisor > 0 && (divisor & (divisor - 1)) == 0) {
    const int shift = std::countr_zero(static_cast<Word>(divisor));
    return each([=](T x) { return remainder ? x & (divisor - 1) : x >> shift; });
  }
  Word bits = 0;
  for (const Value& value : {a, b}) {
    const auto* words = static_cast<const Word*>(value.data);
    const std::size_t count = value.step != 0 ? n : 1;
    for (std::size_t i = 0; i < count; ++i) bits |= words[i];
  }
  if (bits >> 51U != 0) {
    return each([](T x, T y) { return remainder ? floor_remainder(x, y) : floor_quotient(x, y); });
  }
  each([](T x, T y) {
    // From 2^52 on, the low bits of a double count in ones.
    constexpr T base = std::bit_cast<T>(0x1p52);
    const double real_x = std::bit_cast<double>(x | base) - 0x1p52;
    const double real_y = std::bit_cast<double>(y | base | T{y == 0}) - 0x1p52;
    const double quotient = std::floor(real_x / real_y);
    const double result = remainder ? real_x - quotient * real_y : quotient;
    return (std::bit_cast<T>(result + 0x1p52) ^ base) & -T{y != 0};
  });
}

// Primitives for which T's sign does not matter, if it is an integer.
template <class T>
Loop find_common_loop(Prim prim) {
  switch (prim) {
    case Prim::add: return map<plus<T>, T, T>;
    case Prim::sub: return map<minus<T>, T, T>;
    case Prim::mul: return map<times<T>, T, T>;
    case Prim::neg: return map<negated<T>, T, T>;
    case Prim::eq: return map<equal<T>, u8, T>;
    case Prim::ne: return map<unequal<T>, u8, T>;
    default: return nullptr;
  }
}

template <class T>
Loop find_bit_loop(Prim prim) {
  switch (prim) {
    case Prim::bit_and: return map<both<T>, T, T>;
    case Prim::bit_or: return map<either<T>, T, T>;
    case Prim::bit_xor: return map<differing<T>, T, T>;
    case Prim::bit_not: return map<inverted<T>, T, T>;
    case Prim::shl: return map<shifted_left<T>, T, T>;
    case Prim::select: return map<chosen<T>, T, u8, T>;
    default: return find_common_loop<T>(prim);
  }
}

template <class T>
Loop find_integer_loop(Prim prim) {
  switch (prim) {
    case Prim::shr: return map<shifted_right<T>, T, T>;
    case Prim::floor_div: return map<floor_quotient<T>, T, T>;
    case Prim::mod: return map<floor_remainder<T>, T, T>;
    default: return find_bit_loop<std::make_unsigned_t<T>>(prim);
  }
}

template <class T>
Loop find_float_loop(Prim prim) {
  switch (prim) {
    case Prim::div: return map<over<T>, T, T>;
    case Prim::fmin: return map<skipping_nan<T, lesser<T>>, T, T>;
    case Prim::fmax: return map<skipping_nan<T, greater<T>>, T, T>;
    case Prim::fma: return map<fused<T>, T, T>;
    case Prim::sqrt: return map<root<T>, T, T>;
    case Prim::floor: return map<rounded_down<T>, T, T>;
    case Prim::ceil: return map<rounded_up<T>, T, T>;
    case Prim::trunc: return map<truncated<T>, T, T>;
    case Prim::rint: return map<rounded<T>, T, T>;
    case Prim::copysign: return map<with_sign<T>, T, T>;
    case Prim::select: return find_bit_loop<std::make_unsigned_t<KeyOf<T>>>(prim);
    default: return find_common_loop<T>(prim);
  }
}

inline Loop find_arithmetic_loop(Prim prim, Type operand) {
  if (operand == Type::i64 && prim == Prim::floor_div) return divide_i64<false>;
  if (operand == Type::i64 && prim == Prim::mod) return divide_i64<true>;
  if (operand == Type::boolean) {
    if (prim == Prim::bit_not) return map<opposite, u8, u8>;
    const bool stays_a_bool = prim != Prim::shl && (kind_of(prim) != PrimKind::arithmetic ||
                                                    prim == Prim::min || prim == Prim::max);
    if (!stays_a_bool) return nullptr;
  }
  return visit_number(operand, [&]<class T>(T) -> Loop {
    switch (prim) {
      case Prim::abs: return map<magnitude<T>, T, T>;
      case Prim::min: return map<lesser<T>, T, T>;
      case Prim::max: return map<greater<T>, T, T>;
      case Prim::lt: return map<less<T>, u8, T>;
      case Prim::le: return map<at_most<T>, u8, T>;
      default: break;
    }
    if constexpr (std::is_integral_v<T>) {
      return find_integer_loop<T>(prim);
    } else {
      return find_float_loop<T>(prim);
    }
  });
}

}  // namespace perch::cpu::PERCH_ISA
