#include "backends/cpu/series/round_program.h"

#include <cstring>

namespace perch::cpu {
namespace {

std::vector<bool> needed_for(const Program& body, const std::vector<Register>& results) {
  std::vector<bool> needed(body.size());
  for (const Register result : results) needed[result] = true;
  for (std::size_t at = body.size(); at-- > 0;) {
    if (!needed[at]) continue;
    for (const Register arg : body[at].args) {
      if (arg != no_register) needed[arg] = true;
    }
  }
  return needed;
}

}  // namespace

RoundProgram::RoundProgram(const Kernel& recurrence, const std::vector<Register>& results,
                           const LoopSet& loops, const Target& target)
    : kernel(recurrence) {
  kernel.form = Kernel::Form::flat;
  kernel.carried.clear();
  kernel.filters.clear();
  kernel.accesses.clear();
  kernel.stores.clear();
  for (const Register result : results) kernel.stores.push_back({.value = result});

  const std::vector<bool> needed = needed_for(kernel.body, results);
  // The interpreter would run even a loop that nothing needs.
  for (std::size_t at = 0; at < needed.size(); ++at) {
    if (!needed[at]) kernel.body[at] = {.prim = Prim::constant, .type = kernel.body[at].type};
  }
  for (std::size_t at = 0; at < needed.size(); ++at) {
    Instruction& step = kernel.body[at];
    if (step.prim != Prim::read && step.prim != Prim::coordinate && step.prim != Prim::carried)
      continue;
    const auto operand = static_cast<std::int32_t>(kernel.operands.size());
    inputs.push_back({step, operand});
    step = {.prim = Prim::read, .type = step.type, .immediate = kernel.accesses.size()};
    kernel.operands.emplace_back();
    // With no strides, a read would be the same for all lanes.
    kernel.accesses.push_back({.operand = operand, .strides = {no_size}});
  }
  routine = make_routine(kernel, loops, target);
}

RoundInterpreter::RoundInterpreter(const RoundProgram& program, const LoopSet& loops)
    : kernel_(program.kernel),
      binding_(kernel_),
      interpreter_(kernel_, program.routine, binding_, loops) {
  for (Walk& walk : binding_.accesses) {
    walk.start(0);
    walk.add_axis(block_length, 1);
    walk.finish();
  }
}

void RoundInterpreter::begin_run(const HostState& host, std::span<void* const> addresses) {
  binding_.pack(host, addresses);
  interpreter_.begin_run(0, true);
}

void RoundInterpreter::compute(std::size_t lanes) {
  interpreter_.compute(0, lanes, 0);
  for (std::size_t result = 0; result < kernel_.stores.size(); ++result) {
    const Register value = kernel_.stores[result].value;
    const void* found = interpreter_.elements(value, spare_);
    std::byte* const wanted = binding_.direct[result];
    if (found != wanted) std::memcpy(wanted, found, lanes * size_of(kernel_.body[value].type));
  }
}

}  // namespace perch::cpu
