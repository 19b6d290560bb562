#pragma once
#include <cmath>
#include <span>

#include "core/ir/scalar/program.h"

namespace perch {

// The primitives min and max where `nan_wins`, and else fmin and fmax.
template <class T>
[[nodiscard]] T extreme(bool lower, bool nan_wins, T a, T b) {
  if (std::isnan(a)) return nan_wins ? a : b;
  if (std::isnan(b)) return nan_wins ? b : a;
  return (a == b ? std::signbit(a) : a < b) == lower ? a : b;
}

// One elementwise primitive on scalars. `operand` is the type of the last operand.
[[nodiscard]] Word evaluate(Prim prim, Type result, Type operand, Word a, Word b = 0, Word c = 0);

// Carries out one of a loop's instructions, and gives the last one that is then done.
[[nodiscard]] Register evaluate_loop_step(const Program& program, Register at,
                                          std::span<Word> registers);

// Runs `program` for one element, leaving each value in `registers`. `leaf(instruction, address)`
// supplies what comes from outside; `address` is meaningful for `load`. Allocates nothing.
template <class Leaf>
void evaluate(const Program& program, std::span<Word> registers, Leaf&& leaf) {
  for (Register at{}; at < std::ssize(program); ++at) {
    const Instruction& step = program[at];
    const auto [a, b, c] = step.args;
    if (is_elementwise(step.prim)) {
      const Register last = c != no_register ? c : b != no_register ? b : a;
      registers[at] = evaluate(step.prim, step.type, program[last].type, registers[a],
                               registers[b != no_register ? b : a], registers[last]);
    } else if (step.prim == Prim::constant) {
      registers[at] = step.immediate;
    } else if (kind_of(step.prim) == PrimKind::loop) {
      at = evaluate_loop_step(program, at, registers);
    } else {
      const Word address = a == no_register ? 0 : convert(registers[a], program[a].type, Type::i64);
      registers[at] = leaf(step, from_word<std::int64_t>(address));
    }
  }
}

}  // namespace perch
