// The counts are those of the usual path through nvcc's code, without the rare cases.
#include "planner/estimate/instructions.h"

#include <bit>

namespace perch::estimate {
namespace {

// In f32. An f64 function has about as many operations in f64, and half as many others.
Instructions function_of(Prim prim) {
  switch (prim) {
    case Prim::exp2: return {.issued = 4, .integer = 1, .special = 1};
    case Prim::exp: return {.issued = 8, .integer = 1, .special = 1};
    case Prim::tanh: return {.issued = 16, .integer = 4, .special = 2};
    case Prim::log:
    case Prim::log2:
    case Prim::log10:
    case Prim::log1p:
    case Prim::expm1: return {.issued = 24, .integer = 7};
    case Prim::erf: return {.issued = 24, .integer = 10, .special = 1};
    case Prim::sin:
    case Prim::cos: return {.issued = 26, .integer = 9, .special = 1};
    case Prim::pow: return {.issued = 66, .integer = 20, .special = 4};
    default: return {.issued = 36, .integer = 10, .special = 2};
  }
}

Instructions float_operation(Prim prim, bool is_f64) {
  const Instructions basic = is_f64 ? f64_instruction : plain_instruction;
  if (is_approximate(prim)) {
    const Instructions single = function_of(prim);
    if (!is_f64) return single;
    const double terms = single.issued + 10;  // what the special unit does for an f32
    return terms * f64_instruction + terms / 2 * integer_instruction;
  }
  const Instructions quotient =
      (is_f64 ? 9 : 6) * basic + special_instruction + 2 * integer_instruction;
  switch (prim) {
    case Prim::neg:
    case Prim::abs: return {};  // the next instruction does it
    case Prim::add:
    case Prim::sub:
    case Prim::mul:
    case Prim::fma: return basic;
    case Prim::div:
    case Prim::sqrt: return quotient;
    case Prim::floor_div:
    case Prim::mod:
    case Prim::fmod: return 4 * quotient;
    case Prim::floor:
    case Prim::ceil:
    case Prim::trunc:
    case Prim::rint: return {.issued = 1, .f64 = basic.f64, .special = 1};
    case Prim::select: return (is_f64 ? 2 : 1) * integer_instruction;
    case Prim::min:
    case Prim::max: return is_f64 ? 3 * basic + 4 * integer_instruction : integer_instruction;
    default: return is_f64 ? basic : integer_instruction;
  }
}

Instructions integer_operation(Prim prim, Type type) {
  const double words = size_of(type) == 8 ? 2 : 1;
  switch (prim) {
    // These can take the multiplier, and often merge with a neighbour.
    case Prim::add:
    case Prim::sub:
    case Prim::neg:
    case Prim::shl: return {.issued = 0.75 * words, .integer = 0.4 * words};
    case Prim::mul: return words * plain_instruction;
    // One instruction does any logic on three operands.
    case Prim::bit_and:
    case Prim::bit_or:
    case Prim::bit_xor:
    case Prim::bit_not: return 0.5 * words * integer_instruction;
    case Prim::floor_div:
    case Prim::mod:
    case Prim::pow: return words * Instructions{.issued = 22, .integer = 10, .special = 2};
    default: return words * integer_instruction;
  }
}

// A constant makes a division a multiplication, or a shift.
Instructions by_constant(const Instruction& step, Word constant) {
  if (step.prim == Prim::shr && size_of(step.type) == 8 && constant == 32) return {};
  const double words = size_of(step.type) == 8 ? 2 : 1;
  const double count = step.prim == Prim::shr ? 1 : std::has_single_bit(constant) ? 2 : 5 * words;
  return count * words * integer_instruction;
}

bool sums_in_f64(Combiner combiner, Type type) {
  return combiner == Combiner::mean || combiner == Combiner::moments ||
         (is_float(type) && (combiner == Combiner::sum || combiner == Combiner::prod));
}

}  // namespace

Instructions& Instructions::operator+=(const Instructions& other) {
  issued += other.issued;
  integer += other.integer;
  f64 += other.f64;
  special += other.special;
  moves += other.moves;
  return *this;
}

Instructions operation(Prim prim, Type type) {
  if (prim == Prim::bitcast) return {};
  return is_float(type) ? float_operation(prim, type == Type::f64) : integer_operation(prim, type);
}

Instructions conversion(Type from, Type to) {
  if (from == to || (is_integer(from) && is_integer(to))) return {};
  if (from == Type::f64 || to == Type::f64) return {.issued = 1, .f64 = 1, .special = 1};
  if (is_float(from) && is_integer(to))
    return special_instruction + (size_of(to) == 4 ? 0 : 1) * integer_instruction;
  return integer_instruction;
}

Instructions instructions_of(const Program& program, const Instruction& step) {
  switch (step.prim) {
    case Prim::call: return 2 * function_of(Prim::log);  // a guess, as the planner's is
    case Prim::cast: {
      const Instruction& from = program[step.args[0]];
      // One instruction rounds and converts.
      const bool is_rounded = from.prim == Prim::floor || from.prim == Prim::ceil ||
                              from.prim == Prim::trunc || from.prim == Prim::rint;
      return is_rounded && is_integer(step.type) ? integer_instruction
                                                 : conversion(from.type, step.type);
    }
    case Prim::shuffle: return (size_of(step.type) == 8 ? 2 : 1) * move_instruction;
    case Prim::min_halves:
    case Prim::max_halves:
    case Prim::loop_exit: return integer_instruction;
    case Prim::floor_div:
    case Prim::mod:
    case Prim::shr: {
      const Instruction& second = program[step.args[1]];
      if (is_integer(step.type) && second.prim == Prim::constant)
        return by_constant(step, second.immediate);
      break;
    }
    default: break;
  }
  if (!is_elementwise(step.prim)) return {};
  return operation(step.prim, is_comparison(step.prim) ? program[step.args[0]].type : step.type);
}

Instructions adding(Combiner combiner, Type type) {
  if (sums_in_f64(combiner, type))
    return conversion(type, Type::f64) + (combiner == Combiner::moments ? 3 : 1) * f64_instruction;
  if (combiner == Combiner::argmin || combiner == Combiner::argmax)
    return 2 * operation(Prim::lt, type) + 5 * integer_instruction;
  return combiner == Combiner::min || combiner == Combiner::max ? operation(Prim::min, type)
                                                                : operation(Prim::add, Type::u64);
}

Instructions merging(Combiner combiner, Type type) {
  if (sums_in_f64(combiner, type)) return (combiner == Combiner::moments ? 2 : 1) * f64_instruction;
  return combiner == Combiner::argmin || combiner == Combiner::argmax ? 10 * integer_instruction
                                                                      : adding(combiner, type);
}

Instructions finishing(Combiner combiner, Type type) {
  if (!sums_in_f64(combiner, type)) return 4 * integer_instruction;
  const double divisions = combiner == Combiner::moments ? 2 : combiner == Combiner::mean ? 1 : 0;
  return conversion(Type::f64, type) + divisions * operation(Prim::div, Type::f64);
}

}  // namespace perch::estimate
