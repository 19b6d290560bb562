#include "planner/estimate/launch_time.h"

#include <algorithm>
#include <cmath>

#include "planner/cost/cost_model.h"
#include "planner/plan/costs.h"

namespace perch::estimate {
namespace {

// The cycles of one SM that its busiest unit would take for all of them.
double unit_cycles(const Instructions& all, const Costs& costs) {
  const double additions = std::max({all.issued, all.integer * costs.integer, all.f64 * costs.f64});
  return std::max({additions / costs.additions_per_cycle, all.special / costs.specials_per_cycle,
                   all.moves / costs.warp}) *
         (1 + costs.stall);
}

}  // namespace

double launch_microseconds(const Demand& demand, const Target& target) {
  const Costs& costs = *target.costs;
  if (demand.blocks == 0) return 0;
  const double megahertz = costs.megahertz * costs.clock_factor;
  const double own_blocks = std::ceil(demand.blocks / costs.multiprocessors);  // of the busiest SM
  const auto room = static_cast<double>(
      planner::resident_blocks(static_cast<std::int64_t>(demand.threads),
                               static_cast<std::int64_t>(demand.shared_bytes), target.limits));
  const double by_registers =
      static_cast<double>(target.limits.registers_per_sm) / (demand.registers * demand.threads);
  const double resident = std::clamp(std::floor(by_registers), 1.0, room);
  const double waves = std::ceil(own_blocks / resident);
  const double per_cycle = own_blocks / demand.blocks / megahertz;

  const double memory =
      demand.traffic.total() / (costs.gigabytes_per_second * costs.bandwidth_factor * 1e3);
  const double units = unit_cycles(demand.instructions, costs) * per_cycle;
  const double tables = demand.table_cycles * per_cycle;
  // Where the threads are too few to hide it, each takes its own time, and the waves take turns.
  const double own_instructions = demand.instructions.issued / (demand.blocks * demand.threads);
  double latency =
      waves * (demand.waits * costs.round_trip + own_instructions * costs.dependent / megahertz);
  if (demand.in_step) latency += (memory + units) / std::min(resident, own_blocks);
  return costs.gap + planner::overlapped({memory, units, tables, latency});
}

}  // namespace perch::estimate
