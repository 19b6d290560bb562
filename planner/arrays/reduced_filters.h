#pragma once
#include <vector>

#include "planner/arrays/timings.h"

namespace perch::planner {

// A kernel that reduces or scans shares no work between neighbours. This stores each filter's
// result that would cost such a kernel more than a trip through memory.
[[nodiscard]] std::vector<Timing> store_reduced_filters(const Problem& problem,
                                                        const std::vector<Traits>& traits,
                                                        std::vector<Timing> timings);

}  // namespace perch::planner
