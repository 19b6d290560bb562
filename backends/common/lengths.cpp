#include "backends/common/lengths.h"

#include <set>

namespace perch {

std::vector<BufferId> lengths_behind(const Plan& plan, Register size) {
  std::vector<BufferId> lengths;
  // Operands come before their users, so going down visits each register once.
  for (std::set<Register> pending{size}; !pending.empty();) {
    const Instruction& step = plan.sizes[pending.extract(*pending.rbegin()).value()];
    if (step.prim == Prim::length) lengths.push_back(static_cast<BufferId>(step.immediate));
    for (const Register arg : step.args) {
      if (arg != no_register) pending.insert(arg);
    }
  }
  return lengths;
}

}  // namespace perch
