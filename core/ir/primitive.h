#pragma once
#include <cstdint>
#include <string_view>

#include "core/base/types.h"

namespace perch {

// The few operations that every op is built from, and that every back end implements.
// Operands of an elementwise primitive have one type, which is also the result's, except as noted.
// Only cast, bitcast and select see f16. core/ir/evaluate.cpp is the reference for each.
// clang-format off
enum class Prim : std::uint8_t {
  // Exact on every device. Integers wrap; floor_div and mod follow Python, and by integer 0 give 0.
  add, sub, mul, div /* floats */, floor_div, mod, neg, abs,
  min, max,    // NaN wins, and -0 is below +0
  fmin, fmax,  // floats; NaN loses
  bit_and, bit_or, bit_xor, bit_not,  // integers, and logic on bool
  shl, shr,                           // a count that is negative or too large shifts everything out
  eq, ne, lt, le,                     // give bool
  select,                             // (bool, a, b)
  cast, bitcast,                      // from the operand's type to the result's
  fma, sqrt, floor, ceil, trunc, rint, copysign, fmod,
  // Floats, within a few ULP. pow also takes integers, where a negative exponent gives 1/x^n
  // truncated.
  pow, exp, exp2, expm1, log, log2, log10, log1p, sin, cos, tan, asin, acos, atan, atan2,
  sinh, cosh, tanh, asinh, acosh, atanh, erf, erfc, cbrt, hypot,

  constant,  // immediate: the bits
  // What is known of a run's arrays, as i64. See `port_axis`.
  extent, stride,
  length,  // of a compress result

  // Loops. See `fold` in core/ir/expr.h and `Program` in core/ir/program.h.
  fold, fold_state, fold_index,

  // Arrays, before planning. See core/ir/expr.h.
  input, parameter, iota, view, gather, reshape, reduce, bincount, scan, sort, compress,

  // Elements, after planning. See core/ir/program.h.
  coordinate, size, read, load,
};
// clang-format on

constexpr bool is_elementwise(Prim prim) { return prim < Prim::constant; }
// Whether the result may differ by a few ULP between devices.
constexpr bool is_approximate(Prim prim) { return prim >= Prim::pow && prim <= Prim::hypot; }
constexpr bool is_comparison(Prim prim) { return prim >= Prim::eq && prim <= Prim::le; }

[[nodiscard]] std::string_view name_of(Prim prim);

// The immediate of `extent` and `stride`. Ports are a graph's inputs, then its outputs.
constexpr Word port_axis(std::size_t port, std::size_t axis) { return port << 8U | axis; }
constexpr std::size_t port_of(Word immediate) { return immediate >> 8U; }
constexpr std::size_t axis_of(Word immediate) { return immediate & 0xFFU; }

// What a reduction gives. Elements whose mask is false do not count.
enum class Statistic : std::uint8_t {
  sum,
  prod,  // floats accumulate in f64; integers and bool in 64 bits, wrapping
  mean,
  var,
  std,  // in f64; NaN for no elements; the divisor of var is max(n - ddof, 0)
  min,
  max,  // NaN wins; for no elements, the type's far end (an infinity for floats)
  argmin,
  argmax,  // i64: the first extreme, or the first NaN; 0 for no elements
};

}  // namespace perch
