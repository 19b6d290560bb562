#pragma once
#include <string>
#include <vector>

#include "planner/plan/grid_formula.h"
#include "planner/plan/plan.h"

namespace perch {

// One launch of an entry point of a kernel, in blocks of `kernel.launch.threads` threads.
struct EntryLaunch {
  std::string suffix{};             // after the kernel's name; the main entry point has none
  GridFormula blocks;               // it is not launched if there are none
  bool takes_shared_memory = true;  // `kernel.shared_bytes` of it
};

// How a kernel is launched, for any shapes. This is all that a launcher knows of its schedule.
struct Launches {
  std::vector<EntryLaunch> entries;  // in order; `starts_early` applies to the first
  GridFormula splits = 1;            // of each row
};

[[nodiscard]] Launches launches_of(const Kernel& kernel);

// For the shapes that were planned, on the card that the profile describes.
[[nodiscard]] std::int64_t planned_value(const Plan& plan, const GridFormula& formula);

// What a plan shows of the launches, for those shapes.
struct Grid {
  std::int64_t blocks = 0;  // of the main entry point
  std::int64_t splits = 1;
  std::int64_t merge_blocks = 0;  // of the other, if there is one
};

[[nodiscard]] Grid planned_grid(const Plan& plan, const Kernel& kernel);

}  // namespace perch
