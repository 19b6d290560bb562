#pragma once
#include <array>
#include <cstdint>
#include <vector>

#include "core/ir/scalar/ids.h"
#include "core/ir/scalar/primitive.h"

namespace perch {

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
//   carried                value `immediate` of `Kernel::carried`, before the element's round
//
// A call of a user's device function is these, together:
//
//   argument(value, last)  one for each parameter; `last` is the argument before it, if any
//   call(last)             `immediate` is the function, in `Kernel::natives`
//
// A loop is these, in this order. Loops may nest, and only a `loop_result` is read after its end.
//
//   loop_state(initial)            one for each carried value, which it holds
//   loop_round(count)              holds the round, from 0; i32. `immediate` is the usual count
//   loop_exit(condition, round)    anywhere in the body: this element's loop ends if it is true
//   loop_next(state, value, last)  one for each state, after the body; `last` is the loop_next or
//                                  the loop_exit before it, if there is one
//   loop_end(round, last)          each state takes its next value, and the next round starts
//   loop_result(state, end)        the state's last value
using Program = std::vector<Instruction>;

// A loop that is a `causal_filter`: its one state adds up `weight * sample`, where the sample is
// read at `row`, which is `position` less the round. Rounds past `position` add nothing.
struct FilterParts {
  Register round = no_register;
  Register weight = no_register;
  Register sample = no_register;  // before its cast to the state's type
  Register row = no_register;
  Register position = no_register;
};

[[nodiscard]] Register end_of_loop(const Program& program, Register round);
// Whether it has a constant count, no exit and no loop inside it.
[[nodiscard]] bool is_plain_loop(const Program& program, Register round);
// The values that a `call` passes, in order.
[[nodiscard]] std::vector<Register> arguments_of(const Program& program, const Instruction& call);
// Whether it is a `load` at `any_index`, which stands for the address of its operand.
[[nodiscard]] bool is_all_of_table(const Program& program, Register value);
// For estimates: how often each instruction runs for one element.
[[nodiscard]] std::vector<double> executions(const Program& program);

}  // namespace perch
