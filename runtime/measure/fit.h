#pragma once
#include <span>
#include <vector>

#include "planner/plan/plan.h"

namespace perch::measure {

// A plan, and how long a run of its typical length took.
struct Observation {
  Plan plan;
  double microseconds = 0;
};

struct Fit {
  Target target;
  double typical_error = 0;  // the median of |log(predicted / measured)|
};

// The costs, near those of `start`, that best predict the observations. Each group holds one
// pipeline in several placements; the ratios within a group count most, since they decide.
[[nodiscard]] Fit fit_costs(const Target& start, std::vector<std::vector<Observation>> groups);

}  // namespace perch::measure
