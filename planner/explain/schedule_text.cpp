#include "planner/explain/schedule_text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "planner/explain/wording.h"
#include "planner/plan/grid.h"

namespace perch::explain {
namespace {

std::string blocks_text(std::int64_t blocks, std::string_view kind = "") {
  return fmt::format("{} {}block{}", count_text(blocks), kind, blocks == 1 ? "" : "s");
}

std::vector<std::string> flat_clauses(const Plan& plan, const Kernel& kernel, const Grid& grid) {
  const Launch& launch = kernel.launch;
  std::vector<std::string> clauses{
      "flat, in " + blocks_text(grid.blocks, launch.is_persistent() ? "persistent " : "")};
  if (const std::vector<std::string> names = wide_array_names(plan, kernel); !names.empty()) {
    clauses.push_back(fmt::format("vectors of {} for {}", launch.vector_width, join(names, ", ")));
  }
  if (launch.unrolled < launch.vectors) {
    clauses.push_back(fmt::format("{} of a thread's {} elements unrolled",
                                  launch.unrolled * launch.vector_width,
                                  launch.elements_per_thread()));
  }
  if (kernel.part_body) {
    clauses.push_back(fmt::format("{} blocks to each tile, with a plane each and {}", kernel.parts,
                                  kernel.part_body->parts_differ ? "their own code" : "one body"));
  }
  if (launch.starts_early) clauses.emplace_back("starts while its table is filled");
  return clauses;
}

std::vector<std::string> rows_clauses(const Kernel& kernel, const Grid& grid) {
  const std::string_view team = kernel.split.team_threads > 1 ? "warp" : "thread";
  std::vector<std::string> clauses{"rows, in " + blocks_text(grid.blocks)};
  clauses.push_back(grid.splits == 1
                        ? fmt::format("a {} for each result", team)
                        : fmt::format("{} {}s for each result, merged by a second launch of {}",
                                      count_text(grid.splits), team,
                                      blocks_text(grid.merge_blocks)));
  if (kernel.launch.unrolled > 1) {
    clauses.push_back(fmt::format("{} elements unrolled", kernel.launch.unrolled));
  }
  return clauses;
}

}  // namespace

std::vector<std::string> wide_array_names(const Plan& plan, const Kernel& kernel) {
  std::vector<std::string> names;
  if (kernel.launch.vector_width == 1) return names;
  for (const WideArray& array : kernel.wide_arrays) {
    const std::string& name = plan.buffers[kernel.operands[array.operand].buffer].name;
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
  }
  return names;
}

std::string schedule_text(const Plan& plan, const Kernel& kernel) {
  const Grid grid = planned_grid(plan, kernel);
  std::vector<std::string> clauses = kernel.schedule() == Schedule::flat
                                         ? flat_clauses(plan, kernel, grid)
                                         : rows_clauses(kernel, grid);
  std::set<std::int32_t> rounds;
  for (const auto& [start, unrolled] : kernel.long_loops) rounds.insert(unrolled);
  if (!rounds.empty()) {
    clauses.push_back(fmt::format("loops unrolled by {}{}", fmt::join(rounds, " and "),
                                  kernel.launch.shares_loops ? ", once for a whole vector" : ""));
  }
  return join(clauses, "; ");
}

}  // namespace perch::explain
