#include "planner/estimate/traffic.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "planner/estimate/rounds.h"
#include "planner/plan/costs.h"

namespace perch::estimate {
namespace {

constexpr double sector_bytes = 32;  // the least that memory moves

// What the accesses of one operand with the same strides reach together.
struct Reach {
  double elements = 1;          // of one of them
  double pitch = sector_bytes;  // the bytes that each element brings in
  double span = 0;              // the bytes from its first element to its last
  double passes = 1;            // over them, where the cache cannot keep them for a broadcast
  std::vector<double> starts;
};

Reach reach_of(const Plan& plan, const Kernel& kernel, const Access& access, double element_bytes) {
  Reach reach;
  for (std::size_t axis = access.strides.size(); axis-- > 0;) {
    const double extent = size_at(plan, kernel.extents[axis]);
    const double stride = std::abs(size_at(plan, access.strides[axis])) * element_bytes;
    if (stride > 0 && extent > 1) {
      reach.elements *= extent;
      reach.pitch = std::min(reach.pitch, stride);
      reach.span += (extent - 1) * stride;
    } else if (reach.elements * reach.pitch > plan.target.costs->l2_bytes) {
      reach.passes *= extent;
    }
  }
  return reach;
}

// Accesses share their sectors if they start in the same one, as channels do, or if their spans
// overlap and have no holes, as in a stencil.
double bytes_reached(Reach reach) {
  std::ranges::sort(reach.starts);
  const double span = reach.span + reach.pitch;
  double apart = reach.pitch;
  double covered = span;
  for (std::size_t at = 1; at < reach.starts.size(); ++at) {
    const double gap = reach.starts[at] - reach.starts[at - 1];
    apart += gap < reach.pitch && reach.pitch < sector_bytes ? 0 : std::min(gap, reach.pitch);
    covered += std::min(gap, span);
  }
  return std::min(reach.elements * apart, covered);
}

// For each operand, the bytes of lookups whose addresses the plan does not know.
std::vector<double> looked_up_bytes(const Plan& plan, const Kernel& kernel) {
  std::vector<double> bytes(kernel.operands.size());
  const std::vector<double> times = usual_executions(kernel.body);
  std::vector<bool> varies(times.size());
  for (std::size_t at = 0; at < times.size(); ++at) {
    const Instruction& step = kernel.body[at];
    varies[at] = step.prim == Prim::coordinate || step.prim == Prim::read ||
                 step.prim == Prim::carried || step.prim == Prim::loop_state ||
                 std::ranges::any_of(
                     step.args, [&](Register arg) { return arg != no_register && varies[arg]; });
    if (step.prim != Prim::load) continue;
    bytes[step.immediate] += times[at] * (varies[at] ? size_at(plan, kernel.count) : 1) *
                             static_cast<double>(size_of(step.type));
  }
  return bytes;
}

}  // namespace

double size_at(const Plan& plan, SizeId id) { return static_cast<double>(plan.sample_size(id)); }

double bytes_of(const Plan& plan, const Buffer& buffer) {
  if (buffer.fixed_bytes >= 0) return static_cast<double>(buffer.fixed_bytes);
  return size_at(plan, buffer.count) * static_cast<double>(size_of(buffer.type));
}

Traffic traffic_of(const Plan& plan, const Kernel& kernel) {
  if (plan.sample_size(kernel.count) == 0) return {};
  std::vector<std::map<std::vector<SizeId>, Reach>> reaches(kernel.operands.size());
  for (const Access& access : kernel.accesses) {
    const Type type = plan.buffers[kernel.operands[access.operand].buffer].type;
    const auto element_bytes = static_cast<double>(size_of(type));
    const auto entry = reaches[access.operand].try_emplace(
        access.strides, reach_of(plan, kernel, access, element_bytes));
    entry.first->second.starts.push_back(size_at(plan, access.offset) * element_bytes);
  }
  const std::vector<double> looked_up = looked_up_bytes(plan, kernel);

  Traffic traffic;
  for (std::size_t index = 0; index < kernel.operands.size(); ++index) {
    const Operand& operand = kernel.operands[index];
    const Buffer& buffer = plan.buffers[operand.buffer];
    if (operand.placed || buffer.in_registers) continue;
    const double whole = bytes_of(plan, buffer);
    double bytes = looked_up[index];
    double passes = 1;
    for (const auto& [strides, reach] : reaches[index]) {
      bytes += bytes_reached(reach);
      passes = std::max(passes, reach.passes);
    }
    // The results of reductions have no access.
    if (operand.written && bytes == 0) bytes = whole;
    (operand.written ? traffic.written : traffic.read) += std::min(bytes, whole) * passes;
  }
  return traffic;
}

}  // namespace perch::estimate
