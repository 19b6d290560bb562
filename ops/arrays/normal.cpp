#include "ops/arrays/normal.h"

#include <cmath>
#include <numbers>
#include <span>

#include "ops/support/values.h"

// With `tails` the chance that |Z| > z, the ratio z / (1 - tails) is a smooth function of
// log(tails * (2 - tails)), as Giles notes in "Approximating the erfinv function" (2012).
namespace perch::ops {
namespace {

// Minimax fits, with the highest power first. This is log2(1 + f) / f, for 1 + f within a factor
// of sqrt(2) of 1.
constexpr double logarithm_terms[] = {0.17062789, -0.27269638, 0.29726386, -0.35896203,
                                      0.48046497, -0.7213759,  1.4426997};
// The ratio, in powers of `middle_exponent` plus that logarithm to base 2, which is from -31 to 0.
constexpr double ratio_terms[] = {
    4.4659554e-21,  3.957747e-20,   -3.9384158e-18, -4.447233e-17, 1.0715778e-15,  1.35841266e-14,
    -8.959284e-14,  -3.3082442e-13, 2.6928192e-11,  1.9888126e-10, -1.5977628e-09, -7.074254e-08,
    -2.1789867e-06, -6.520227e-05,  -0.002243929,   -0.14806736,   4.475362};
constexpr int middle_exponent = 16;
constexpr double least_tails = 0x1p-32;

Expr polynomial_at(std::span<const double> terms, const Expr& x) {
  Expr sum = typed(x, terms[0], x.type());
  for (const double term : terms.subspan(1)) sum = multiply_add(sum, x, term);
  return sum;
}

// `middle_exponent + log2(x)`, for a positive and normal f32.
Expr centred_logarithm(const Expr& x) {
  constexpr std::int32_t root_of_half = 0x3F3504F3;
  constexpr int fraction_bits = 23;
  const Expr shifted = bitcast(x, Type::i32) + ((middle_exponent << fraction_bits) - root_of_half);
  const Expr mantissa = (shifted & ((1 << fraction_bits) - 1)) + root_of_half;
  const Expr f = bitcast(mantissa, Type::f32) - 1;
  return multiply_add(polynomial_at(logarithm_terms, f), f,
                      cast(shifted >> fraction_bits, Type::f32));
}

// For f32 `tails` from `least_tails` to 1.
Expr distance_for(const Expr& tails) {
  return polynomial_at(ratio_terms, centred_logarithm(tails * (2 - tails))) * (1 - tails);
}

// For any f64 `tails`, by one step of Halley's method from the f32.
Expr precise_distance_for(const Expr& tails) {
  constexpr double far_slope = 1.96;  // of z^2 against -log(tails), past the end of the fit
  const Expr fitted = maximum(tails, least_tails);
  const Expr near = cast(distance_for(cast(fitted, Type::f32)), Type::f64);
  const Expr beyond = cast(apply(Prim::log, {cast(fitted / tails, Type::f32)}), Type::f64);
  const Expr z = apply(Prim::sqrt, {near * near + far_slope * beyond});
  const Expr excess = apply(Prim::erfc, {z * (std::numbers::sqrt2 / 2)}) - tails;
  const Expr newton = excess * std::sqrt(std::numbers::pi / 2) * apply(Prim::exp, {z * z / 2});
  return z + newton / (1 - z * newton / 2);
}

}  // namespace

Expr normal_from_bits(const Expr& bits) {
  const bool is_wide = bits.type() == Type::u64;
  const int width = is_wide ? 64 : 32;
  const Expr word = bitcast(bits, is_wide ? Type::i64 : Type::i32);
  // Counted from the nearer end, so that both tails keep their digits.
  const Expr from_end = cast(word ^ (word >> (width - 1)), is_wide ? Type::f64 : Type::f32);
  const Expr tails = multiply_add(from_end, std::ldexp(2, -width), std::ldexp(1, -width));
  const Expr distance = is_wide ? precise_distance_for(tails) : distance_for(tails);
  return apply(Prim::copysign, {distance, bitcast(~word, distance.type())});
}

}  // namespace perch::ops
