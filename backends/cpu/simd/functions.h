#pragma once
#include <bit>
#include <cmath>
#include <limits>

#include "backends/cpu/simd/casts.h"

// The commonest f32 functions, within 2 ULP and several times as fast as SLEEF's, which keep 1.
// The polynomials are minimax fits, constant term first. They need a fused multiply-add.
namespace perch::cpu::PERCH_ISA {

inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
inline constexpr float ln2_high = 0.693145752F;  // few bits, so that its multiples are exact
inline constexpr float ln2_low = 1.42860677e-6F;
inline constexpr double log2_e = 1.4426950408889634;
inline constexpr std::int32_t root_half_bits = 0x3F3504F3;

template <class T, class... Rest>
T polynomial(T x, T first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return std::fma(polynomial(x, rest...), x, first);
  }
}

// Keeps a NaN.
template <class T>
T limited(T x, T low, T high) {
  return blend(x < low, low, blend(x > high, high, x));
}

// Adding this rounds a small number to an integer, which is left in the low bits of the sum.
template <class T>
inline constexpr T rounder = sizeof(T) == 4 ? 0x1.8p23 : 0x1.8p52;

inline float power_of_two(std::uint32_t low_bits) {
  return std::bit_cast<float>((low_bits + 127) << 23U);
}

inline float exponential(float x) {
  x = limited(x, -104.0F, 89.0F);
  const float shifted = std::fma(x, static_cast<float>(log2_e), rounder<float>);
  const float k = shifted - rounder<float>;
  const float r = std::fma(k, -ln2_low, std::fma(k, -ln2_high, x));
  const float near = 1 + std::fma(r * r,
                                  polynomial(r, 0.49999994F, 0.16666521F, 0.04166828F,
                                             0.0083686905F, 0.0013819512F),
                                  r);
  // In two steps, as neither the largest nor the subnormal results have a power of their own.
  const auto bits = std::bit_cast<std::uint32_t>(shifted);
  return near * power_of_two(bits >> 1U) * power_of_two(bits - (bits >> 1U));
}

// A finite x above 0 is `fraction * 2^exponent`, with the fraction between sqrt(1/2) and sqrt(2).
struct Split {
  float fraction;
  float exponent;
};

inline Split split(float x) {
  const bool subnormal = x < 0x1p-126F;
  const auto bits = std::bit_cast<std::uint32_t>(blend(subnormal, x * 0x1p23F, x)) - root_half_bits;
  return {
      std::bit_cast<float>((bits & 0x7FFFFFU) + root_half_bits),
      static_cast<float>(static_cast<std::int32_t>(bits) >> 23) - blend(subnormal, 23.0F, 0.0F)};
}

inline float logarithm(float x) {
  const Split parts = split(x);
  const float f = parts.fraction - 1;
  const float small =
      std::fma(f * f,
               polynomial(f, -0.49999988F, 0.33333325F, -0.250016F, 0.20002002F, -0.16608754F,
                          0.1418115F, -0.13244762F, 0.12909202F, -0.076235786F),
               parts.exponent * ln2_low);
  const float value = std::fma(parts.exponent, ln2_high, f + small);
  return blend(x > 0, blend(x < infinity, value, x), blend(x == 0, -infinity, not_a_number));
}

inline float error_function(float x) {
  const float near =
      std::fma(polynomial(x * x, 0.12837917F, -0.37612626F, 0.11283579F, -0.026853347F,
                          0.005187162F, -0.0007997853F, 7.806903e-05F),
               x, x);
  // Beyond 1 it is 1 - 2^q.
  const float size = std::fabs(x);
  const float q = polynomial(blend(size > 4, 4.0F, size) - 1, -2.6684167F, -3.8072214F, -1.2164017F,
                             -0.059698775F, 0.013946043F, -0.002376722F, 0.0001954792F);
  const float shifted = q + rounder<float>;
  const float r = q - (shifted - rounder<float>);
  const float scale = power_of_two(std::bit_cast<std::uint32_t>(shifted));
  const float far = std::fma(
      polynomial(r, 1.0F, 0.693147F, 0.24022245F, 0.05550708F, 0.009671361F, 0.0013270897F), -scale,
      1.0F);
  return blend(size >= 1, std::copysign(far, x), near);
}

// The rest lose digits on the way, so they work in f64. This is 2^x - minus to 26 bits, for
// |x| < 1000.
inline double wide_exp2(double x, double minus = 0) {
  const double shifted = x + rounder<double>;
  const double r = x - (shifted - rounder<double>);
  const auto scale = std::bit_cast<double>((std::bit_cast<std::uint64_t>(shifted) + 1023) << 52U);
  return std::fma(scale * r,
                  polynomial(r, 0.693147202857, 0.240226479133, 0.0555033246787, 0.00961843737699,
                             0.00133988754415, 0.000153533591472),
                  scale - minus);
}

inline float hyperbolic_tangent(float x) {
  const double grown = wide_exp2(limited(std::fabs(x), 0.0F, 10.0F) * (2 * log2_e), 1);
  return std::copysign(static_cast<float>(grown / (grown + 2)), x);
}

inline float error_complement(float x) {
  const double size = blend(std::fabs(x) > 10.5F, 10.5F, std::fabs(x));
  const double t = 1 / (size + 2.5);
  const auto tail = static_cast<float>(
      wide_exp2(size * size * -log2_e) * t *
      polynomial(t, 0.564259192457, 1.40634524041, 3.34986022184, 5.16229869258, 25.8670657313,
                 -66.1457279534, 324.242554512, -742.550879507, 735.57323066, -273.109669013));
  return blend(x < 0, 2 - tail, tail);
}

inline float power(float x, float y) {
  const float size = std::fabs(x);
  const Split parts = split(size);
  const float exponent = blend(size == 0, -infinity, blend(size < infinity, parts.exponent, size));
  const double s = (parts.fraction - 1.0) / (parts.fraction + 1.0);
  const double log2 = std::fma(s,
                               polynomial(s * s, 2.88539008179, 0.961796673248, 0.577083601879,
                                          0.411671748988, 0.340747445293),
                               static_cast<double>(exponent));
  const auto value = static_cast<float>(wide_exp2(limited(log2 * y, -200.0, 200.0)));
  const float unsigned_power =
      blend((y == 0) | ((size == 1) & (std::fabs(y) == infinity)) | (x == 1), 1.0F, value);
  const bool whole = std::rint(y) == y;
  const bool odd = whole & (std::rint(y / 2) * 2 != y);
  return blend((x < 0) & (size < infinity) & !whole, not_a_number,
               blend(odd, std::copysign(unsigned_power, x), unsigned_power));
}

inline Loop find_function_loop([[maybe_unused]] Prim prim, [[maybe_unused]] Type type) {
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  if (type != Type::f32) return nullptr;
  if (prim == Prim::exp) return map<exponential, float, float>;
  if (prim == Prim::log) return map<logarithm, float, float>;
  if (prim == Prim::erf) return map<error_function, float, float>;
  if (prim == Prim::erfc) return map<error_complement, float, float>;
  if (prim == Prim::tanh) return map<hyperbolic_tangent, float, float>;
  if (prim == Prim::pow) return map<power, float, float>;
#endif
  return nullptr;
}

}  // namespace perch::cpu::PERCH_ISA
