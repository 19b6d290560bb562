#pragma once
#include "planner/explain/summary.h"

namespace perch::explain {

// A table with a column for each plan, then each plan's reason for the values that differ.
[[nodiscard]] std::string comparison_text(std::span<const Plan> plans,
                                          std::span<const Summary> summaries);

}  // namespace perch::explain
