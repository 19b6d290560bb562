#pragma once
#include "planner/placement/placement_search.h"

namespace perch::planner {

// Fills in why candidate `index` is where `assignment` has it, and why it is nowhere else.
void record_reasons(Operand& operand, const PlacementSearch& search, const Assignment& assignment,
                    std::size_t index);

// A warning if the kernel would be much faster without its pins; otherwise empty.
[[nodiscard]] std::string pin_warning(const Kernel& kernel, const PlacementSearch& search,
                                      const Assignment& pinned);

}  // namespace perch::planner
