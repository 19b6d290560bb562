#pragma once
#include "core/ir/scalar/primitive.h"
#include "planner/plan/target.h"

namespace perch::planner {

// What one primitive costs for each element, in f32 additions on `target`. Views, constants and the
// ends of loops cost nothing; a caller multiplies what is inside a loop by its rounds.
[[nodiscard]] double instruction_cost(Prim prim, Type type, const Target& target);

}  // namespace perch::planner
