#pragma once
#include "planner/plan/plan.h"

namespace perch {

// What a kernel's launch comes to for the shapes of one run.
struct Grid {
  std::int64_t blocks = 0;        // none if there is nothing to do
  std::int64_t splits = 1;        // of each row
  std::int64_t merge_blocks = 0;  // of the second launch, if rows are split
};

// `count` and `results` are the values of the kernel's `count` and `result_count`. Only the rows
// schedule reads `results`.
[[nodiscard]] Grid grid_of(const Kernel& kernel, std::int64_t count, std::int64_t results,
                           std::int64_t multiprocessors);

// For the shapes that were planned, on the card that the profile describes.
[[nodiscard]] Grid planned_grid(const Plan& plan, const Kernel& kernel);

}  // namespace perch
