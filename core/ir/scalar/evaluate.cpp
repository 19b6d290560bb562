#include "core/ir/scalar/evaluate.h"

#include <algorithm>
#include <cmath>

#include "core/base/system/stop.h"

namespace perch {
namespace {

// In f64 even for f32 operands, so that the host's results are as good as any device's.
double approximate(Prim prim, double a, double b) {
  switch (prim) {
    case Prim::pow: return std::pow(a, b);
    case Prim::exp: return std::exp(a);
    case Prim::exp2: return std::exp2(a);
    case Prim::expm1: return std::expm1(a);
    case Prim::log: return std::log(a);
    case Prim::log2: return std::log2(a);
    case Prim::log10: return std::log10(a);
    case Prim::log1p: return std::log1p(a);
    case Prim::sin: return std::sin(a);
    case Prim::cos: return std::cos(a);
    case Prim::tan: return std::tan(a);
    case Prim::asin: return std::asin(a);
    case Prim::acos: return std::acos(a);
    case Prim::atan: return std::atan(a);
    case Prim::atan2: return std::atan2(a, b);
    case Prim::sinh: return std::sinh(a);
    case Prim::cosh: return std::cosh(a);
    case Prim::tanh: return std::tanh(a);
    case Prim::asinh: return std::asinh(a);
    case Prim::acosh: return std::acosh(a);
    case Prim::atanh: return std::atanh(a);
    case Prim::erf: return std::erf(a);
    case Prim::erfc: return std::erfc(a);
    case Prim::cbrt: return static_cast<double>(std::cbrt(static_cast<long double>(a)));
    default: return std::hypot(a, b);
  }
}

template <class T>
T floored_remainder(T a, T b) {
  const T rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(T{0}, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

// Derived from the exact remainder, because floor(a / b) is one too high where a / b rounds up.
template <class T>
T floored_quotient(T a, T b) {
  if (b == 0) return a / b;
  const T rest = std::fmod(a, b);
  const T whole = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? T{1} : T{0});
  if (whole == 0) return std::copysign(T{0}, a / b);
  const T below = std::floor(whole);
  return whole - below > T{0.5} ? below + 1 : below;
}

template <class T>
T evaluate_float(Prim prim, T a, T b, T c) {
  switch (prim) {
    case Prim::add: return a + b;
    case Prim::sub: return a - b;
    case Prim::mul: return a * b;
    case Prim::div: return a / b;
    case Prim::floor_div: return floored_quotient(a, b);
    case Prim::mod: return floored_remainder(a, b);
    case Prim::neg: return -a;
    case Prim::abs: return std::abs(a);
    case Prim::min: return extreme(true, true, a, b);
    case Prim::max: return extreme(false, true, a, b);
    case Prim::fmin: return extreme(true, false, a, b);
    case Prim::fmax: return extreme(false, false, a, b);
    case Prim::fma: return std::fma(a, b, c);
    case Prim::sqrt: return std::sqrt(a);
    case Prim::floor: return std::floor(a);
    case Prim::ceil: return std::ceil(a);
    case Prim::trunc: return std::trunc(a);
    case Prim::rint: return std::nearbyint(a);
    case Prim::copysign: return std::copysign(a, b);
    case Prim::fmod: return std::fmod(a, b);
    default: return static_cast<T>(approximate(prim, a, b));
  }
}

Word wrapping_power(Word base, Word exponent) {
  Word power = 1;
  for (; exponent != 0; exponent >>= 1U, base *= base) {
    if ((exponent & 1U) != 0) power *= base;
  }
  return power;
}

// `Wide` is i64 or u64; the caller keeps the low `bits` of the result.
template <class Wide>
Word evaluate_integer(Prim prim, Wide a, Wide b, Word bits) {
  const auto x = static_cast<Word>(a);
  const auto y = static_cast<Word>(b);
  const bool a_negative = std::is_signed_v<Wide> && x >> 63U != 0;
  const bool b_negative = std::is_signed_v<Wide> && y >> 63U != 0;
  const bool by_minus_one = b_negative && y + 1 == 0;
  switch (prim) {
    case Prim::add: return x + y;
    case Prim::sub: return x - y;
    case Prim::mul: return x * y;
    case Prim::floor_div:
      if (b == 0 || by_minus_one) return x * y;
      return a / b - (a % b != 0 && a_negative != b_negative ? 1 : 0);
    case Prim::mod:
      if (b == 0 || by_minus_one) return 0;
      return a % b + (a % b != 0 && a_negative != b_negative ? b : 0);
    case Prim::neg: return -x;
    case Prim::abs: return a_negative ? -x : x;
    case Prim::min: return std::min(a, b);
    case Prim::max: return std::max(a, b);
    case Prim::bit_and: return x & y;
    case Prim::bit_or: return x | y;
    case Prim::bit_xor: return x ^ y;
    case Prim::bit_not: return ~x;
    case Prim::shl: return y < bits ? x << y : 0;
    case Prim::shr: return y < bits ? static_cast<Word>(a >> y) : a_negative ? ~Word{0} : 0;
    default: return b_negative && x != 1 && x + 1 != 0 ? 0 : wrapping_power(x, y);
  }
}

template <class T>
bool compare(Prim prim, T a, T b) {
  return prim == Prim::eq ? a == b : prim == Prim::ne ? a != b : prim == Prim::lt ? a < b : a <= b;
}

}  // namespace

Word evaluate(Prim prim, Type result, Type operand, Word a, Word b, Word c) {
  if (prim == Prim::cast) return convert(a, operand, result);
  if (prim == Prim::bitcast) return a;
  if (prim == Prim::select) return a != 0 ? b : c;
  return visit_type(operand, [&]<class T>(T) -> Word {
    const T x = from_word<T>(a);
    const T y = from_word<T>(b);
    if (is_comparison(prim)) return compare(prim, x, y) ? 1 : 0;
    if constexpr (std::is_floating_point_v<T>) {
      return to_word(evaluate_float(prim, x, y, from_word<T>(c)));
    } else {
      using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
      const Word wide = evaluate_integer<Wide>(prim, x, y, 8 * sizeof(T));
      return std::is_same_v<T, bool> ? wide & 1U : to_word(static_cast<T>(wide));
    }
  });
}

Register evaluate_loop_step(const Program& program, Register at, std::span<Word> registers) {
  constexpr double additions_in_a_round = 1000;
  const auto [a, b, c] = program[at].args;
  const auto has_round = [&](Register round) {
    return from_word<std::int32_t>(registers[round]) <
           from_word<std::int32_t>(registers[program[round].args[0]]);
  };
  switch (program[at].prim) {
    case Prim::loop_round: registers[at] = 0; return has_round(at) ? at : end_of_loop(program, at);
    case Prim::loop_exit: return registers[a] != 0 ? end_of_loop(program, b) : at;
    case Prim::loop_next: registers[at] = registers[b]; return at;
    case Prim::loop_end:
      for (Register next{at - 1}; program[next].prim == Prim::loop_next; --next) {
        registers[program[next].args[0]] = registers[next];
      }
      check_for_stop(additions_in_a_round);
      ++registers[a];
      return has_round(a) ? a : at;
    default: registers[at] = registers[a]; return at;
  }
}

}  // namespace perch
