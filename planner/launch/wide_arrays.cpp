#include "planner/launch/wide_arrays.h"

#include <algorithm>

#include "planner/plan/costs.h"

namespace perch::planner {
namespace {

bool may_move_wide(const Kernel& kernel, const Access& access) {
  const Operand& operand = kernel.operands[access.operand];
  // A part stores only its own channel.
  return access.width > 0 && operand.placement == Placement::global &&
         !(operand.written && kernel.parts > 1);
}

// Whether both are channels of the same interleaved elements.
bool share_vectors(const Plan& plan, const Access& a, const Access& b) {
  if (a.operand != b.operand || a.width != b.width) return false;
  const std::optional<std::int64_t> first = plan.fixed_size(a.offset);
  const std::optional<std::int64_t> second = plan.fixed_size(b.offset);
  return first && second ? *first - a.channel == *second - b.channel : a.offset == b.offset;
}

void choose_arrays_of(Kernel& kernel, const Plan& plan) {
  std::vector<WideArray>& arrays = kernel.wide_arrays;
  for (std::int32_t index = 0; index < std::ssize(kernel.accesses); ++index) {
    Access& access = kernel.accesses[index];
    if (!may_move_wide(kernel, access)) continue;
    auto array = std::find_if(arrays.begin(), arrays.end(), [&](const WideArray& known) {
      return share_vectors(plan, kernel.accesses[known.access], access);
    });
    if (array == arrays.end()) {
      // Each one that is read holds registers for a whole tile.
      const bool has_room = static_cast<double>(arrays.size()) < plan.target.costs->wide_arrays;
      if (!has_room && !kernel.operands[access.operand].written) continue;
      array = arrays.insert(array, {access.operand, index});
    }
    access.wide_array = static_cast<std::int32_t>(array - arrays.begin());
  }
}

}  // namespace

Plan choose_wide_arrays(Plan plan) {
  for (Kernel& kernel : plan.kernels) {
    if (kernel.schedule == Schedule::flat) choose_arrays_of(kernel, plan);
  }
  return plan;
}

}  // namespace perch::planner
