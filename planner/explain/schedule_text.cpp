#include "planner/explain/schedule_text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "planner/explain/wording.h"
#include "planner/plan/grid.h"
#include "planner/plan/names.h"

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

std::string counted(std::int64_t count, std::string_view thing) {
  return count == 1 ? fmt::format("a {}", thing) : fmt::format("{} {}s", count_text(count), thing);
}

std::vector<std::string> team_clauses(const Kernel& kernel, const Grid& grid) {
  const Teams& teams = kernel.teams;
  const std::string team =
      teams.threads == warp_threads ? "a warp" : counted(teams.threads, "thread");
  std::vector<std::string> clauses;
  if (grid.splits == 1) {
    clauses.push_back(fmt::format(
        "{} for each row{}", team,
        teams.hold_rows && kernel.uses_own_results() ? ", which stays in registers" : ""));
  } else {
    clauses.push_back(
        fmt::format("each row in {} splits, with {} for each", count_text(grid.splits), team));
    clauses.push_back(kernel.schedule == Schedule::march
                          ? "an earlier launch finds their totals"
                          : "merged by a second launch of " + blocks_text(grid.merge_blocks));
  }
  if (kernel.launch.vector_width > 1) {
    clauses.push_back(fmt::format("vectors of {} {} the rows", kernel.launch.vector_width,
                                  teams.across ? "across" : "along"));
  }
  return clauses;
}

std::vector<std::string> series_clauses(const Plan& plan, const Kernel& kernel, const Grid& grid) {
  const std::int64_t segment = plan.sample_size(kernel.grid.at(GridSize::segment));
  std::vector<std::string> clauses{
      fmt::format("a thread carries {} along {}", counted(std::ssize(kernel.carried), "value"),
                  grid.splits > 1 ? "each segment of " + count_text(segment) : "each series")};
  if (std::ranges::count(kernel.wide_arrays, WideArray::Route::crossed, &WideArray::route) > 0) {
    clauses.push_back(
        fmt::format("tiles of {} rounds, turned in shared memory", kernel.launch.vectors));
  }
  return clauses;
}

std::vector<std::string> window_clauses(const Plan& plan, const Kernel& kernel,
                                        const WindowBody& window) {
  const auto planned = [&](GridSize name) { return plan.sample_size(kernel.grid.at(name)); };
  std::vector<std::string> clauses{
      fmt::format("a thread takes {}", counted(window.columns, "column"))};
  if (const std::int64_t rows = planned(GridSize::strip_rows) * window.rows; rows > 1) {
    clauses.back() += fmt::format(", {} {} rows", window.upwards ? "up" : "down", count_text(rows));
  }
  std::int64_t kept = 0;
  for (const WindowBody::Delay& delay : window.delays) kept += delay.rows;
  if (kept > 0)
    clauses.push_back(
        fmt::format("it keeps {} of earlier rows in registers", counted(kept, "value")));
  if (window.storing_lanes() < warp_threads) {
    clauses.push_back(
        fmt::format("neighbours share values by shuffles, so {} lanes of a warp store",
                    window.storing_lanes()));
  }
  clauses.push_back(fmt::format("{} at the edges take one thread each",
                                counted(planned(GridSize::plane_edge), "element")));
  return clauses;
}

std::vector<std::string> clauses_of(const Plan& plan, const Kernel& kernel, const Grid& grid) {
  if (kernel.schedule == Schedule::flat) return flat_clauses(plan, kernel, grid);
  std::vector<std::string> clauses;
  if (kernel.window) {
    clauses = window_clauses(plan, kernel, *kernel.window);
  } else if (kernel.schedule == Schedule::transposing) {
    clauses = {
        fmt::format("tiles of {0} by {0}, turned in shared memory", kernel.transposition.side)};
  } else if (!kernel.carried.empty()) {
    clauses = series_clauses(plan, kernel, grid);
  } else {
    clauses = team_clauses(kernel, grid);
  }
  clauses.insert(clauses.begin(),
                 fmt::format("{}, in {}", name_of(kernel.schedule), blocks_text(grid.blocks)));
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
  std::vector<std::string> clauses = clauses_of(plan, kernel, grid);
  std::set<std::int32_t> rounds;
  for (const auto& [start, unrolled] : kernel.long_loops) rounds.insert(unrolled);
  if (!rounds.empty()) {
    clauses.push_back(fmt::format("loops unrolled by {}{}", fmt::join(rounds, " and "),
                                  kernel.launch.shares_loops ? ", once for a whole vector" : ""));
  }
  return join(clauses, "; ");
}

}  // namespace perch::explain
