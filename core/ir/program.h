#pragma once
#include <array>
#include <cstdint>
#include <vector>

#include "core/ir/primitive.h"

namespace perch {

// The index of the instruction that computes a value.
using Register = std::int32_t;
inline constexpr Register no_register = -1;

struct Instruction {
  Prim prim = Prim::constant;
  Type type = Type::i64;
  std::array<Register, 3> args{no_register, no_register, no_register};
  Word immediate = 0;
};

// Scalar code in which operands come before their uses. Besides the elementwise primitives:
//
//   constant               `immediate` holds the bits
//   extent, stride         of a port: see `port_axis`
//   length                 of buffer `immediate`, which a compress step fills
//   coordinate             the element's position along axis `immediate`; i32 or i64
//   size                   register `immediate` of the plan's size program; i32 or i64
//   read                   the element that access `immediate` of the kernel names
//   load(address)          element `address` (i32 or i64, always in range) of operand `immediate`
//                          in a kernel, or of buffer `immediate` in a host task
//   fold_state(initial)    opens a loop of `immediate` rounds, at least one; holds the state
//   fold_index             directly follows fold_state: the round, from 0; i32
//   fold(state, next)      closes the loop: `next` becomes the state; holds the final state
//
// Loops do not nest, and only `fold` carries a value out of one.
using Program = std::vector<Instruction>;

}  // namespace perch
