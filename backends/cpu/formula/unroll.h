#pragma once
#include <optional>

#include "backends/cpu/formula/formula.h"

namespace perch::cpu {

// The kernel's body at its current sizes. Nothing if a loop has an exit, or a count that only a run
// knows, or if the loops are too long to write out. Nor if a folded grid would need positions.
[[nodiscard]] std::optional<Formula> unroll(const Kernel& kernel, const Binding& binding,
                                            const Grid& grid);

}  // namespace perch::cpu
