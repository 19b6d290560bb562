#pragma once
#include <span>

#include "planner/plan/plan.h"

namespace perch::planner {

// The sizes and the scratch pointer that a kernel needs, wherever its operands are.
[[nodiscard]] std::vector<Field> own_fields(const Kernel& kernel, const Plan& plan);

// Lays out the blocks and shared memory of a kernel whose operands have their places, with no
// padding in the blocks. `histogram_bytes` is the shared memory of each histogram, or 0.
void pack(Kernel& kernel, const Plan& plan, std::span<const std::int64_t> histogram_bytes);

}  // namespace perch::planner
