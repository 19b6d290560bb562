#pragma once
#include "backends/cpu/simd/loop_set.h"

namespace perch::cpu {

// The fastest way to compute an elementwise primitive or a `load`: the set's own loop, SLEEF's,
// or else the scalar reference. `operand` is the type of the last operand.
[[nodiscard]] Operation find_operation(const LoopSet& loops, Prim prim, Type type, Type operand);

}  // namespace perch::cpu
