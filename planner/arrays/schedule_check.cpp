#include <algorithm>

#include "core/base/text.h"
#include "planner/arrays/schedule.h"

namespace perch::planner {
namespace {

void require_of_schedule(bool holds, std::string_view fault, ExprId id) {
  if (!holds) fail_machine(fmt::format("the planner's schedule is at fault: %{} {}", id, fault));
}

std::vector<Root> roots_of(const ArraySchedule& schedule) {
  std::vector<Root> roots;
  for (const auto& step : schedule.steps) {
    if (const Group* group = std::get_if<Group>(&step)) {
      roots.insert(roots.end(), group->roots.begin(), group->roots.end());
    } else {
      roots.push_back(std::get<Root>(step));
    }
  }
  return roots;
}

}  // namespace

void check_schedule(const Problem& problem, const ArraySchedule& schedule) {
  // For each expression, the first level at which all that it reads from memory is there.
  std::vector<std::int32_t> ready(schedule.traits.size());
  for (ExprId id{}; id < std::ssize(ready); ++id) {
    if (!schedule.traits[id].live) continue;
    const bool stored = schedule.timings[id].keep == Timing::Keep::for_all;
    require_of_schedule(!stored || schedule.buffers.contains(id), "has no buffer", id);
    require_of_schedule(stored || !is_whole_array_step(problem.pool[id].prim), "is not stored", id);
    for (const ExprId arg : problem.pool[id].args) {
      const Timing& timing = schedule.timings[arg];
      ready[id] =
          std::max(ready[id], timing.keep == Timing::Keep::for_all ? timing.level + 1 : ready[arg]);
    }
  }

  std::vector<int> writes(schedule.storage.count());
  std::int32_t level = 0;
  for (const Root& root : roots_of(schedule)) {
    const std::int32_t due = ready[root.id] - (schedule.timings[root.id].joins_sources ? 1 : 0);
    require_of_schedule(root.level >= std::max(level, due), "comes too early", root.id);
    require_of_schedule(writes[root.buffer]++ == 0, "overwrites a buffer", root.id);
    level = root.level;
  }
  for (std::size_t output = 0; output < problem.typed.outputs.size(); ++output) {
    const BufferId buffer = schedule.storage.ports()[problem.typed.inputs.size() + output].buffer;
    require_of_schedule(writes[buffer] == 1, "is never written",
                        problem.typed.outputs[output].expr.id());
  }
}

}  // namespace perch::planner
