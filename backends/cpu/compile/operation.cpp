#include "backends/cpu/compile/operation.h"

#include "core/ir/scalar/evaluate.h"

namespace perch::cpu {
namespace {

void evaluate_each(void* out, const Value& a, const Value& b, const Value& c, std::size_t n,
                   const Operation& operation) {
  for (std::size_t i = 0; i < n; ++i) {
    const auto element = [&](const Value& value) {
      return load_word(value.data, operation.operand, value.step != 0 ? i : 0);
    };
    store_word(out, operation.type, i,
               evaluate(operation.prim, operation.type, operation.operand, element(a), element(b),
                        element(c)));
  }
}

// SLEEF overflows early in these functions, or loses the sign of a result that underflows.
double sleef_limit(Prim prim, Type type) {
  const bool single = type == Type::f32;
  switch (prim) {
    case Prim::exp:
    case Prim::expm1:
    case Prim::sinh:
    case Prim::cosh: return single ? 88 : 709;
    case Prim::tan:
    case Prim::asinh:
    case Prim::acosh:
    case Prim::log1p: return single ? 1e18 : 1e150;
    default: return 0;
  }
}

}  // namespace

Operation find_operation(const LoopSet& loops, Prim prim, Type type, Type operand) {
  Operation operation{loops.find_loop(prim, type, operand), prim, type, operand};
  if (operation.loop != nullptr) return operation;
  if (is_float(type)) operation.function = loops.find_in_sleef(prim, type);
  const bool binary = prim == Prim::pow || prim == Prim::atan2 || prim == Prim::hypot;
  operation.loop = operation.function != nullptr ? loops.call_sleef(type, binary) : evaluate_each;
  operation.limit = sleef_limit(prim, type);
  return operation;
}

GatherAddress gather_address(const Program& program, Register address) {
  const Type index = program[address].type;
  std::int64_t offset = 0;
  while (program[address].prim == Prim::add) {
    Register rest = program[address].args[0];
    Register fixed = program[address].args[1];
    if (program[rest].prim == Prim::constant) std::swap(rest, fixed);
    if (program[fixed].prim != Prim::constant) break;
    offset += from_word<std::int64_t>(convert(program[fixed].immediate, index, Type::i64));
    address = rest;
  }
  // A byte or a u16 needs no widening to be an address.
  if (program[address].prim == Prim::cast) {
    const Type narrow = program[program[address].args[0]].type;
    if (narrow == Type::u8 || narrow == Type::u16) address = program[address].args[0];
  }
  return {address, offset};
}

}  // namespace perch::cpu
