#include "core/base/text.h"
#include "planner/arrays/schedule.h"

namespace perch::planner {
namespace {

std::string root_line(const Problem& problem, const Storage& storage, const Root& root) {
  const ExprNode& node = problem.pool[root.id];
  return fmt::format("  {} = %{}  {} {}{}\n", quote(storage[root.buffer].name), root.id,
                     root.is_copy ? "copy" : name_of(node.prim), node.type, sample_of(node.shape));
}

}  // namespace

std::string schedule_listing(const Problem& problem, const ArraySchedule& schedule) {
  std::string text;
  for (const auto& step : schedule.steps) {
    if (const Root* root = std::get_if<Root>(&step)) {
      text += fmt::format("level {}: device step\n{}", root->level,
                          root_line(problem, schedule.storage, *root));
      continue;
    }
    const auto& group = std::get<Group>(step);
    text += fmt::format("level {}: kernel over {}", group.roots[0].level, sample_of(group.domain));
    if (group.form != Kernel::Form::flat)
      text += fmt::format(", keeping {} of its axes", group.kept_axes);
    text += "\n";
    for (const Root& root : group.roots) text += root_line(problem, schedule.storage, root);
  }
  return text;
}

}  // namespace perch::planner
