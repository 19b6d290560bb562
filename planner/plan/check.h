#pragma once
#include "planner/plan/plan.h"

// Checkers of a plan's forms. Each throws an error that names the first fault, which is always the
// planner's and never the user's. Each relies on those above it having passed.
namespace perch {

// Operands come before their uses and have the right types, every index is in range, and a step
// reads only what is given or what an earlier step wrote.
void check_kernels(const Plan& plan);

// The pieces of each memory space are aligned, apart, within its block and within the limits.
void check_placement(const Plan& plan);

// Each launch is one that the target allows and that the generated loops can follow.
void check_launches(const Plan& plan);

// All three.
void check_plan(const Plan& plan);

}  // namespace perch
