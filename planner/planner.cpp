// Orders the stages.
#include "planner/planner.h"

#include <utility>

#include "core/ir/analysis/check.h"
#include "core/ir/analysis/listing.h"
#include "planner/kernels/assemble/assemble.h"
#include "planner/kernels/hoist.h"
#include "planner/kernels/lower_steps.h"
#include "planner/kernels/table_layout.h"
#include "planner/kernels/tabulate.h"
#include "planner/launch/plan_launches.h"
#include "planner/placement/place.h"
#include "planner/plan/check.h"
#include "planner/plan/listing.h"
#include "planner/schedules/choose_schedules.h"

namespace perch::planner {
namespace {

#ifdef NDEBUG
constexpr bool always_checks = false;
#else
constexpr bool always_checks = true;
#endif

// Checks each form on the way, and keeps the text of the one that is wanted.
struct Inspector {
  template <class Check, class Listing, class... Form>
  void inspect(std::string_view stage, Check check, Listing listing, const Form&... form) {
    if (always_checks || !wanted.empty()) check(form...);
    if (stage == wanted) text = listing(form...);
  }

  std::string_view wanted;
  std::string text{};
};

Plan run_stages(const Problem& problem, Inspector& inspector) {
  const Passes& passes = problem.request.passes;
  inspector.inspect("ir", check_typed_graph, graph_listing, problem.typed);

  const ArraySchedule schedule = schedule_arrays(problem);
  inspector.inspect("arrays", check_schedule, schedule_listing, problem, schedule);

  Drafts drafts = lower_steps(problem, schedule);
  inspector.inspect("lower", check_drafts, drafts_listing, problem, drafts);

  if (passes.tabulate) drafts = tabulate(problem, std::move(drafts));
  inspector.inspect("tabulate", check_drafts, drafts_listing, problem, drafts);

  if (passes.layout) drafts = lay_out_tables(problem, std::move(drafts));
  inspector.inspect("layout", check_drafts, drafts_listing, problem, drafts);

  if (passes.hoist) drafts = hoist(problem, std::move(drafts));
  inspector.inspect("hoist", check_drafts, drafts_listing, problem, drafts);

  drafts = choose_schedules(problem, std::move(drafts));
  if (lacks_window(drafts)) {
    return run_stages({problem.typed, problem.target, problem.request, false}, inspector);
  }
  inspector.inspect("schedule", check_drafts, drafts_listing, problem, drafts);

  Plan plan = assemble(problem, schedule.traits, drafts);
  inspector.inspect("kernels", check_kernels, kernels_listing, plan);

  plan = place_values(std::move(plan), problem.request);
  inspector.inspect("placement", check_placement, placement_listing, plan);

  plan = plan_launches(std::move(plan), problem.request);
  inspector.inspect("launch", check_launches, launch_listing, plan);
  return plan;
}

}  // namespace
}  // namespace perch::planner

namespace perch {

Plan make_plan(const TypedGraph& typed, const Target& target, const PlanRequest& request) {
  planner::Inspector inspector;
  return planner::run_stages({typed, target, request}, inspector);
}

std::string dump_stage(const TypedGraph& typed, const Target& target, const PlanRequest& request,
                       std::string_view stage) {
  planner::Inspector inspector{stage};
  planner::run_stages({typed, target, request}, inspector);
  return std::move(inspector.text);
}

}  // namespace perch
