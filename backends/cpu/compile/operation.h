#pragma once
#include "backends/cpu/simd/loop_set.h"
#include "core/ir/scalar/program.h"

namespace perch::cpu {

// The fastest way to compute an elementwise primitive or a `load`: the set's own loop, SLEEF's,
// or else the scalar reference. `operand` is the type of the last operand.
[[nodiscard]] Operation find_operation(const LoopSet& loops, Prim prim, Type type, Type operand);

// What a gather takes in place of its address.
struct GatherAddress {
  Register index = no_register;
  std::int64_t offset = 0;
};

// Constants that are added to the address move into the gather, so neighbours share the rest.
[[nodiscard]] GatherAddress gather_address(const Program& program, Register address);

}  // namespace perch::cpu
