#include "core/ir/scalar/program.h"

namespace perch {

Register end_of_loop(const Program& program, Register round) {
  Register at = round;
  while (program[at].prim != Prim::loop_end || program[at].args[0] != round) ++at;
  return at;
}

bool is_plain_loop(const Program& program, Register round) {
  if (program[program[round].args[0]].prim != Prim::constant) return false;
  for (Register at{round + 1}; program[at].prim != Prim::loop_end; ++at) {
    if (program[at].prim == Prim::loop_round || program[at].prim == Prim::loop_exit) return false;
  }
  return true;
}

std::vector<Register> arguments_of(const Program& program, const Instruction& call) {
  std::vector<Register> values;
  for (Register at = call.args[0]; at != no_register; at = program[at].args[1]) {
    values.insert(values.begin(), program[at].args[0]);
  }
  return values;
}

bool is_all_of_table(const Program& program, Register value) {
  const Instruction& step = program[value];
  return step.prim == Prim::load && program[step.args[0]].prim == Prim::any_index;
}

std::vector<double> executions(const Program& program) {
  std::vector<double> times;
  times.reserve(program.size());
  std::vector<double> open{1};
  for (const Instruction& step : program) {
    if (step.prim == Prim::loop_end) open.pop_back();
    times.push_back(open.back());
    if (step.prim == Prim::loop_round)
      open.push_back(open.back() * static_cast<double>(step.immediate));
  }
  return times;
}

}  // namespace perch
