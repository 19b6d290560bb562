#include "backends/cpu/run/ramp.h"

#include <algorithm>
#include <cstdlib>

#include "core/ir/scalar/evaluate.h"

namespace perch::cpu {
namespace {

// Then neither it nor its distance from another wraps within a block.
bool is_moderate(Ramp ramp) {
  constexpr std::int64_t most = std::int64_t{1} << 48;
  return -most < ramp.start && ramp.start < most && -most < ramp.step && ramp.step < most;
}

// `a + factor * b`, which wraps as the elements do.
Ramp plus_multiple(Ramp a, Word factor, Ramp b) {
  return {from_word<std::int64_t>(to_word(a.start) + factor * to_word(b.start)),
          from_word<std::int64_t>(to_word(a.step) + factor * to_word(b.step))};
}

// How many of `n` elements lie on the same side of `bound` as the first: below it, or not.
std::int64_t on_one_side(Ramp ramp, std::int64_t bound, std::int64_t n) {
  const bool below = ramp.start < bound;
  if ((ramp.start + (n - 1) * ramp.step < bound) == below) return n;
  return (below ? bound - 1 - ramp.start : ramp.start - bound) / std::abs(ramp.step) + 1;
}

RampPrefix divide(Prim prim, Ramp a, Ramp b, std::int64_t n) {
  const std::int64_t divisor = b.start;
  if (b.step != 0 || divisor <= 0) return {};
  const std::int64_t quotient = a.start / divisor - (a.start % divisor < 0 ? 1 : 0);
  const Ramp rest{a.start - quotient * divisor, a.step};
  if (a.step % divisor == 0) {
    return {prim == Prim::mod ? Ramp{rest.start, 0} : Ramp{quotient, a.step / divisor}, n};
  }
  if (divisor < shortest_ramp * std::abs(a.step)) return {};
  return {prim == Prim::mod ? rest : Ramp{quotient, 0},
          on_one_side(rest, a.step > 0 ? divisor : 0, n)};
}

RampPrefix compare(Prim prim, Ramp a, Ramp b, std::int64_t n) {
  const Ramp gap{a.start - b.start, a.step - b.step};
  const auto truth = [](bool value) { return Ramp{value ? 1 : 0, 0}; };
  switch (prim) {
    case Prim::lt: return {truth(gap.start < 0), on_one_side(gap, 0, n)};
    case Prim::le: return {truth(gap.start < 1), on_one_side(gap, 1, n)};
    case Prim::eq:
    case Prim::ne:
      return {truth((gap.start == 0) == (prim == Prim::eq)),
              std::min(on_one_side(gap, 0, n), on_one_side(gap, 1, n))};
    case Prim::min:
    case Prim::max: {
      // Either will do where they are equal.
      const bool is_less = gap.start < 0 || (gap.start == 0 && gap.step < 0);
      return {is_less == (prim == Prim::min) ? a : b, on_one_side(gap, is_less ? 1 : 0, n)};
    }
    default: return {};
  }
}

}  // namespace

RampPrefix apply_to_ramps(Prim prim, Type type, Type operand, Ramp a, Ramp b, Ramp c,
                          std::int64_t n) {
  constexpr Word minus_one = ~Word{0};
  if (prim == Prim::select) return {a.start != 0 ? b : c, n};
  if (operand == Type::i64) {
    if (prim == Prim::add) return {plus_multiple(a, 1, b), n};
    if (prim == Prim::sub) return {plus_multiple(a, minus_one, b), n};
    if (prim == Prim::neg) return {plus_multiple({}, minus_one, a), n};
    if (prim == Prim::mul && a.step == 0) return {plus_multiple({}, to_word(a.start), b), n};
    if (prim == Prim::mul && b.step == 0) return {plus_multiple({}, to_word(b.start), a), n};
  }
  if (a.step == 0 && b.step == 0) {
    const Word value = evaluate(prim, type, operand, to_word(a.start), to_word(b.start), 0);
    return {{from_word<std::int64_t>(value), 0}, n};
  }
  if (!is_moderate(a) || !is_moderate(b)) return {};
  if (prim == Prim::floor_div || prim == Prim::mod) return divide(prim, a, b, n);
  if (prim == Prim::abs) return compare(Prim::max, a, {-a.start, -a.step}, n);
  return compare(prim, a, b, n);
}

}  // namespace perch::cpu
