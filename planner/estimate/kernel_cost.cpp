#include "planner/estimate/kernel_cost.h"

#include <algorithm>
#include <cmath>

#include "planner/estimate/launch_time.h"
#include "planner/estimate/rounds.h"
#include "planner/estimate/thread_work.h"
#include "planner/plan/costs.h"
#include "planner/plan/grid.h"

namespace perch::estimate {
namespace {

constexpr double total_bytes = 8;  // of a bin

double partial_bytes(const Kernel& kernel) {
  double bytes = 0;
  for (const Accumulator& each : kernel.accumulators)
    bytes += static_cast<double>(info_of(each.combiner).partial_bytes);
  return bytes;
}

// The cycles for a warp to count one element each, in bins that are taken to be random.
double atomic_cycles(const Kernel& kernel, const Costs& costs) {
  constexpr double random_turns = 3.5;
  double cycles = 0;
  for (const Histogram& each : kernel.histograms) {
    // Each copy of the counters takes lanes away from the busiest bank.
    const double turns = random_turns - std::log2(each.copies) / 2;
    const double words = size_of(each.type) == 8 ? 2 : 1;
    cycles +=
        static_cast<double>(each.terms.size()) *
        (each.shared_offset >= 0 ? words * turns * costs.shared_bank : costs.warp * costs.l2_miss);
  }
  return cycles;
}

// The cycles for a warp to look up one element each in arrays of data, at places that follow other
// data. Those are taken to be random.
double gather_cycles(const Plan& plan, const Kernel& kernel) {
  const Costs& costs = *plan.target.costs;
  const Program& body = kernel.body;
  const std::vector<double> times = usual_executions(body);
  std::vector<bool> follows_data(body.size());
  double cycles = 0;
  for (std::size_t at = 0; at < body.size(); ++at) {
    const Instruction& step = body[at];
    follows_data[at] = std::ranges::any_of(
        step.args, [&](Register arg) { return arg != no_register && follows_data[arg]; });
    if (step.prim != Prim::read && step.prim != Prim::load) continue;
    const Operand& operand =
        kernel.operands[step.prim == Prim::read ? kernel.accesses[step.immediate].operand
                                                : static_cast<std::int32_t>(step.immediate)];
    if (operand.placed) continue;
    if (follows_data[at] && operand.pattern == Pattern::divergent) {
      const double bytes = bytes_of(plan, plan.buffers[operand.buffer]);
      const planner::PlacedValue table{
          .bytes = whole_bytes(bytes), .pattern = Pattern::divergent, .reads = times[at]};
      cycles += planner::load_cycles(planner::usage_of(table, Placement::global, {}, plan.target),
                                     costs.l1_bytes, costs);
    }
    follows_data[at] = true;
  }
  return cycles;
}

// For each operand, the share of its counted lookups that usually happen.
std::vector<double> usual_shares(const Kernel& kernel) {
  const Program& body = kernel.usual_body();
  const std::vector<double> most = executions(body);
  const std::vector<double> usual = usual_executions(body);
  std::vector<double> counted(kernel.operands.size());
  std::vector<double> skipped(kernel.operands.size());
  for (std::size_t at = 0; at < body.size(); ++at) {
    if (body[at].prim != Prim::load) continue;
    counted[body[at].immediate] += most[at];
    skipped[body[at].immediate] += most[at] - usual[at];
  }
  std::vector<double> shares(counted.size());
  for (std::size_t at = 0; at < shares.size(); ++at)
    shares[at] = 1 - skipped[at] / std::max(counted[at], 1.0);
  return shares;
}

}  // namespace

PlaceCosts::PlaceCosts(const Plan& plan, const Kernel& kernel)
    : plan_(plan),
      kernel_(kernel),
      shares_(usual_shares(kernel)),
      work_(planner::work_of(kernel, plan, true)) {
  work_.count = size_at(plan, kernel.count);
  work_.bytes = traffic_of(plan, kernel).total();
  for (const Operand& operand : kernel.operands) {
    if (operand.placed && !operand.written) usage_.add(usage_in(operand, operand.placement));
  }
}

double PlaceCosts::factor(const Operand& operand, Placement other) const {
  planner::Usage moved = usage_;
  moved.add(usage_in(operand, operand.placement), -1);
  moved.add(usage_in(operand, other));
  const double now = planner::predict(work_, usage_, plan_.target);
  return now > 0 ? planner::predict(work_, moved, plan_.target) / now : 1;
}

planner::Usage PlaceCosts::usage_in(const Operand& operand, Placement placement) const {
  planner::PlacedValue value = planner::placed_value(operand, plan_.buffers[operand.buffer]);
  value.reads *= shares_[&operand - kernel_.operands.data()];
  if (placement == Placement::shared) value.bytes /= operand.slices;
  return planner::usage_of(value, placement, work_, plan_.target);
}

StepCost kernel_cost(const Plan& plan, const Kernel& kernel) {
  const Target& target = plan.target;
  const Costs& costs = *target.costs;
  const PlaceCosts places(plan, kernel);
  const planner::Usage& usage = places.usage();
  if (!target.is_gpu) return {planner::predict(places.work(), usage, target), places.work().bytes};

  const Grid grid = planned_grid(plan, kernel);
  const ThreadWork work = thread_work(plan, kernel);
  const std::int64_t shared_bytes = kernel.shared_bytes + kernel.static_shared_bytes();
  const auto carved = static_cast<double>(
      shared_bytes * planner::resident_blocks(kernel.launch.threads, shared_bytes, target.limits));
  const double warp_cycles =
      std::max(planner::constant_cycles(usage, costs),
               planner::load_cycles(usage, std::max(costs.l1_bytes - carved, 0.0), costs) +
                   atomic_cycles(kernel, costs) + gather_cycles(plan, kernel));
  const auto blocks = static_cast<double>(grid.blocks);
  const Demand main{
      .traffic = traffic_of(plan, kernel),
      .instructions = work.main,
      .table_cycles =
          places.work().count / costs.warp * warp_cycles +
          blocks * (static_cast<double>(kernel.shared_bytes) / 1024 * costs.stage_kilobyte +
                    static_cast<double>(kernel.args_bytes) * costs.block_argument),
      .blocks = blocks,
      .threads = static_cast<double>(kernel.launch.threads),
      .shared_bytes = static_cast<double>(shared_bytes),
      .registers = work.registers,
      .in_step = kernel.schedule == Schedule::transposing || kernel.teams.span_warps(),
      // The last block of a whole reduction waits for the others' results.
      .waits = work.waits + (kernel.form == Kernel::Form::flat && kernel.reduces() ? 2 : 0)};
  StepCost cost{launch_microseconds(main, target) + planner::upload_microseconds(usage, target),
                main.traffic.total()};

  for (const Histogram& each : kernel.histograms)
    cost.workspace_bytes += static_cast<double>(each.bins) * total_bytes;
  if (kernel.form == Kernel::Form::flat) cost.workspace_bytes += blocks * partial_bytes(kernel);
  if (grid.merge_blocks == 0) return cost;

  const double partials =
      size_at(plan, kernel.result_count) * static_cast<double>(grid.splits) * partial_bytes(kernel);
  Demand other{.traffic = {partials, partials},
               .blocks = static_cast<double>(grid.merge_blocks),
               .threads = main.threads};
  if (kernel.schedule == Schedule::march) {
    other = main;
    other.traffic.written = 0;
  }
  other.instructions = work.other;
  return {cost.microseconds + launch_microseconds(other, target),
          cost.bytes + other.traffic.total(), 2, partials};
}

}  // namespace perch::estimate
