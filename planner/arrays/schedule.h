#pragma once
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "planner/arrays/fuse.h"

namespace perch::planner {

// Which arrays go through memory, and which step writes each.
struct ArraySchedule {
  // Both by ExprId, for the expressions of the typed graph.
  std::vector<Traits> traits;
  std::vector<Timing> timings;

  Storage storage;
  std::unordered_map<ExprId, BufferId> buffers;  // of each input and each stored expression
  // In the order that they run: a kernel for each group, and an algorithm for each lone root.
  std::vector<std::variant<Group, Root>> steps;
};

[[nodiscard]] ArraySchedule schedule_arrays(const Problem& problem);

[[nodiscard]] std::string schedule_listing(const Problem& problem, const ArraySchedule& schedule);
// Throws unless each stored array and each output is written once, and before it is read.
void check_schedule(const Problem& problem, const ArraySchedule& schedule);

}  // namespace perch::planner
