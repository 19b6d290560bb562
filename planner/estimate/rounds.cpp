#include "planner/estimate/rounds.h"

namespace perch::estimate {
namespace {

double usual_rounds(const Program& program, Register round, bool has_exit) {
  const auto most = static_cast<double>(program[round].immediate);
  if (!has_exit) return most;
  if (most <= 1) return 0;
  for (Register state{round - 1}; state >= 0 && program[state].prim == Prim::loop_state; --state) {
    const Instruction& start = program[program[state].args[0]];
    if (start.prim != Prim::load || program[start.args[0]].prim == Prim::constant) return most;
  }
  return 1;
}

}  // namespace

std::vector<double> usual_executions(const Program& program) {
  std::vector<bool> has_exit(program.size());
  for (const Instruction& step : program) {
    if (step.prim == Prim::loop_exit) has_exit[step.args[1]] = true;
  }
  std::vector<double> times;
  times.reserve(program.size());
  std::vector<double> open{1};
  for (Register at{}; at < std::ssize(program); ++at) {
    if (program[at].prim == Prim::loop_end) open.pop_back();
    times.push_back(open.back());
    if (program[at].prim == Prim::loop_round)
      open.push_back(open.back() * usual_rounds(program, at, has_exit[at]));
  }
  return times;
}

}  // namespace perch::estimate
