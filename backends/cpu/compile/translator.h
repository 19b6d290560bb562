#pragma once
#include <vector>

#include "backends/cpu/compile/routine.h"

namespace perch::cpu {

// A kernel's body as actions, of which some may be unused. Action k computes register k.
struct Translation {
  std::vector<Action> actions;
  std::vector<Register> holders;  // as in `Routine`
  std::vector<Filter> filters;
  std::vector<TwinCall> calls;
};

[[nodiscard]] Translation translate(const Kernel& kernel, const LoopSet& loops);

}  // namespace perch::cpu
