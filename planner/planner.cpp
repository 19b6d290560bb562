// Orders the passes.
#include "planner/planner.h"

#include <algorithm>

#include <utility>
#include "core/base/text.h"
#include "planner/arrays/pins.h"
#include "planner/kernels/assemble.h"
#include "planner/kernels/hoist.h"
#include "planner/kernels/host_tasks.h"
#include "planner/kernels/steps.h"
#include "planner/kernels/table_layout.h"
#include "planner/kernels/tabulate.h"
#include "planner/launch/plan_launches.h"
#include "planner/placement/place.h"

namespace perch::planner {
namespace {

void choose_size_class(Planning& planning) {
  for (std::size_t input = 0; input < planning.typed.inputs.size(); ++input) {
    if (!planning.typed.inputs[input].live) continue;
    planning.longest_input = std::max(
        planning.longest_input, element_count(planning.typed.inputs[input].expr.shape()).sample());
  }
  planning.plan.size_class = size_class_of(planning.longest_input);
}

void finish_kernel(Planning& planning, const ArrayFacts& facts, Draft& draft, StepList& steps) {
  if (planning.request.passes.hoist) hoist(planning, draft);
  Kernel kernel = assemble(planning, draft);
  for (const std::size_t parameter : draft.literals)
    note_literal(planning, facts.traits, parameter, kernel.name);
  steps.add_kernel(std::move(kernel), draft.read_elsewhere);
}

void plan_stage(Planning& planning, const ArrayFacts& facts, std::span<const Root> stage,
                StepList& steps) {
  std::vector<Root> for_kernels;
  for (const Root& root : stage) {
    if (!root.is_copy && is_algorithm(planning.pool[root.id].prim)) {
      steps.add_algorithm(facts.homes, root);
    } else {
      for_kernels.push_back(root);
    }
  }
  for (const Group& group : fuse(planning, facts.traits, for_kernels)) {
    Draft draft = draft_kernel(planning, facts, group);
    if (planning.request.passes.tabulate) {
      for (Draft& fill : tabulate(planning, draft)) finish_kernel(planning, facts, fill, steps);
    }
    if (planning.request.passes.vectorize) {
      for (Draft& copy : lay_out_tables(planning, draft))
        finish_kernel(planning, facts, copy, steps);
    }
    finish_kernel(planning, facts, draft, steps);
  }
}

// A guard that dead nodes left on an unused input, or on a length that no step finds, is dropped.
bool concerns_the_run(const Planning& planning, ExprId formula) {
  const ExprNode& node = planning.pool[formula];
  if (node.prim == Prim::extent) return planning.plan.ports[port_of(node.immediate)].used;
  if (node.prim == Prim::length && !planning.length_buffers.contains(node.immediate)) return false;
  return std::all_of(node.args.begin(), node.args.end(),
                     [&](ExprId arg) { return concerns_the_run(planning, arg); });
}

void finish_size_program(Planning& planning) {
  for (const ExprId guard : planning.pool.guards()) {
    if (concerns_the_run(planning, guard))
      planning.plan.guards.push_back(static_cast<Register>(planning.size_register(guard)));
  }
  for (Instruction& step : planning.plan.sizes) {
    if (step.prim == Prim::length) step.immediate = planning.length_buffers[step.immediate];
  }
}

void add_notes(Planning& planning) {
  constexpr std::size_t most_listed = 8;
  Plan& plan = planning.plan;
  plan.notes.insert(plan.notes.begin(), planning.typed.notes.begin(), planning.typed.notes.end());
  plan.warnings.insert(plan.warnings.begin(), planning.typed.warnings.begin(),
                       planning.typed.warnings.end());
  std::vector<std::string> dead;
  for (std::size_t node = 0; node < planning.typed.nodes.size(); ++node) {
    if (!planning.typed.nodes[node].live) dead.push_back(quote(planning.typed.nodes[node].name));
  }
  if (dead.empty()) return;
  if (dead.size() > most_listed) {
    dead[most_listed] = cat("and ", dead.size() - most_listed, " more");
    dead.resize(most_listed + 1);
  }
  plan.notes.push_back(cat("dropped, because no output depends on them: ", join(dead, ", ")));
}

Plan run_passes(Planning& planning) {
  Plan& plan = planning.plan;
  add_ports(planning);
  choose_size_class(planning);

  ArrayFacts facts;
  facts.traits = find_traits(planning);
  facts.timings = schedule(planning, facts.traits);
  facts.homes = assign_buffers(planning, facts.traits, facts.timings);
  add_checks(planning, facts);

  StepList steps(planning);
  const std::vector<Root>& roots = facts.homes.roots;
  for (auto first = roots.begin(); first != roots.end();) {
    const auto end = std::find_if(first, roots.end(),
                                  [&](const Root& root) { return root.stage != first->stage; });
    plan_stage(planning, facts, {first, end}, steps);
    first = end;
  }
  steps.find_safe_overwrites();

  plan.frozen.insert(plan.frozen.end(), planning.typed.frozen.begin(), planning.typed.frozen.end());
  std::sort(plan.frozen.begin(), plan.frozen.end());
  plan.frozen.erase(std::unique(plan.frozen.begin(), plan.frozen.end()), plan.frozen.end());
  settle_pins(planning, facts.traits);
  finish_size_program(planning);
  add_notes(planning);
  return plan_launches(place_values(std::move(plan), planning.request), planning.request);
}

}  // namespace
}  // namespace perch::planner

perch::Plan perch::make_plan(TypedGraph typed, const Target& target, const PlanRequest& request) {
  planner::Planning planning(std::move(typed), target, request);
  return planner::run_passes(planning);
}
