#pragma once
#include <vector>

#include "core/ir/scalar/program.h"

namespace perch::estimate {

// How often each instruction usually runs for one element. A loop with an exit is taken to run all
// its rounds, but for two kinds. One of a single round is a branch for rare cases, and runs none.
// One that starts from entries of a table has been told nearly where to end, and runs one.
[[nodiscard]] std::vector<double> usual_executions(const Program& program);

}  // namespace perch::estimate
