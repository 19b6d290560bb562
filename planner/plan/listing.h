#pragma once
#include <string>

#include "planner/plan/plan.h"

// Plain listings of a plan's data, for those who work on the planner. planner/explain is for users.
// In them %N is a register, $N a register of the size program, and #N an operand of the kernel.
namespace perch {

// An instruction a line: "%2 = add f32 %0, %1".
[[nodiscard]] std::string program_listing(const Program& program, int indent = 0);

// The buffers, sizes, host tasks and steps, with each kernel's body. It needs no placement.
[[nodiscard]] std::string kernels_listing(const Plan& plan);

// For each kernel, where its operands, fields and counters lie.
[[nodiscard]] std::string placement_listing(const Plan& plan);

// For each kernel, what planner/launch decided.
[[nodiscard]] std::string launch_listing(const Plan& plan);

}  // namespace perch
