#pragma once
#include <map>
#include <string>
#include <vector>

#include "core/ir/typed_graph.h"
#include "planner/plan/plan.h"

namespace perch {

// Passes that can be turned off, to measure what each is worth.
struct Passes {
  bool share = true;  // equal expressions are one; give it to `elaborate`
  bool hoist = true;
  bool fuse = true;
  bool tabulate = true;
  bool vectorize = true;
};

struct PlanRequest {
  // For each port, or empty: its strides in elements, or none if it is dense.
  std::vector<Dims> strides;
  // By the name of a uniform, a table or a value that the plan made; these override the graph's.
  std::map<std::string, Placement> pins;
  Passes passes;
  bool allow_shared = true;  // false under the Thrust launcher
  bool capturable = false;   // keeps every value that can change out of the arguments
};

// The class of a run whose longest used input has `elements` elements.
[[nodiscard]] SizeClass size_class_of(std::int64_t elements);

// Decides everything about a run. Needs no GPU, and gives the same plan each time.
[[nodiscard]] Plan make_plan(TypedGraph typed, const Target& target, const PlanRequest& request);

}  // namespace perch
