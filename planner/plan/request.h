#pragma once
#include <map>
#include <string>
#include <vector>

#include "core/base/placement.h"
#include "perch/view.hpp"

namespace perch {

// Passes that can be turned off, to measure what each is worth.
struct Passes {
  bool share = true;  // equal expressions are one; give it to `elaborate`
  bool hoist = true;
  bool fuse = true;
  bool tabulate = true;
  bool vectorize = true;
  bool layout = true;
};

struct PlanRequest {
  // For each port, or empty: its strides in elements, or none if it is dense.
  std::vector<Dims> strides;
  // By the name of a uniform, a table or a value that the plan made; these override the graph's.
  std::map<std::string, Placement> pins;
  Passes passes;
  bool capturable = false;  // keeps every value that can change out of the arguments
  bool aligned = false;     // whether each port starts on a multiple of `widest_unit` bytes
};

}  // namespace perch
