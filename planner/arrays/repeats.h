#pragma once
#include <vector>

#include "planner/arrays/timings.h"

namespace perch::planner {

// An array that views read at several positions is computed again for each. This stores those for
// which that would cost more than a trip through memory, or would make too much code, so that work
// and code grow in line with the pipeline. `timings` says what is stored in any case.
[[nodiscard]] std::vector<Timing> store_costly_repeats(const Problem& problem,
                                                       const std::vector<Traits>& traits,
                                                       std::vector<Timing> timings);

// Whether a lookup stays near each element's own position, as a view does.
[[nodiscard]] bool reads_nearby(ExprPool& pool, const ExprNode& gather);

}  // namespace perch::planner
