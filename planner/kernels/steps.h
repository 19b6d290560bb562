#pragma once
#include <set>
#include <vector>

#include "planner/arrays/assign_buffers.h"

namespace perch::planner {

// Appends steps to the plan in the order that they run, with what each reads and writes.
class StepList {
 public:
  explicit StepList(Planning& planning) : planning_(planning) {}

  // `read_elsewhere`: the buffers that an element reads at other positions than its own.
  void add_kernel(Kernel kernel, const std::set<BufferId>& read_elsewhere);
  void add_algorithm(const Homes& homes, const Root& root);

  // Fills in `Port::may_overwrite`, once every step is added.
  void find_safe_overwrites();

 private:
  void add(Step step, bool may_be_setup);

  Planning& planning_;
  // For each step: the inputs that it reads only at the position that it then stores to.
  std::vector<std::set<BufferId>> read_in_place_;
};

}  // namespace perch::planner
