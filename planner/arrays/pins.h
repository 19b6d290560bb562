#pragma once
#include "planner/arrays/traits.h"

namespace perch::planner {

// Applies pins to the values that the plan made, refuses those that cannot hold, and records why
// each uniform or table that reaches no kernel is on the host or in the code. Run when every kernel
// is assembled, before placement.
void settle_pins(Planning& planning, const std::vector<Traits>& traits);

// Records that `kernel` has the parameter's value in its code.
void note_literal(Planning& planning, const std::vector<Traits>& traits, std::size_t parameter,
                  const std::string& kernel);

}  // namespace perch::planner
