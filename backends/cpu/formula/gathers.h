#pragma once
#include "backends/cpu/formula/formula.h"

namespace perch::cpu {

// Gathers from arrays that are short enough get i32 addresses, which end in their constants. Then
// neighbours of one or two bytes are gathered together, as one word.
void simplify_gathers(Formula& formula, Variant& variant, const Binding& binding);

}  // namespace perch::cpu
