#include "planner/arrays/schedule.h"

#include <algorithm>
#include <utility>

namespace perch::planner {

ArraySchedule schedule_arrays(const Problem& problem) {
  std::vector<Traits> traits = find_traits(problem);
  std::vector<Timing> timings = find_timings(problem, traits);
  auto [storage, buffers, roots] = assign_buffers(problem, traits, timings);

  std::vector<std::variant<Group, Root>> steps;
  for (auto root = roots.begin(); root != roots.end();) {
    std::vector<Root> for_kernels;
    for (const std::int32_t level = root->level; root != roots.end() && root->level == level;
         ++root) {
      if (!root->is_copy && problem.is_device_step(problem.pool[root->id])) {
        steps.emplace_back(*root);
      } else {
        for_kernels.push_back(*root);
      }
    }
    for (Group& group : fuse(problem, storage, traits, for_kernels))
      steps.emplace_back(std::move(group));
  }
  return {std::move(traits), std::move(timings), std::move(storage), std::move(buffers),
          std::move(steps)};
}

}  // namespace perch::planner
