#include "planner/placement/place.h"

#include <algorithm>

#include "planner/placement/pack.h"
#include "planner/placement/place_reasons.h"

namespace perch::planner {

namespace {

// Spends spare shared memory on copies of a histogram's counters, up to one for each bank. Clearing
// and adding them up takes time, which only a long array repays.
void copy_counters(Kernel& kernel, const Plan& plan, const Assignment& assignment) {
  constexpr std::int32_t banks = 32;
  if (!plan.target.is_gpu || plan.size_class != SizeClass::large) return;
  const Limits& limits = plan.target.limits;
  std::int64_t spare =
      std::min(limits.shared_bytes_per_sm / 4, limits.shared_bytes - limits.args_bytes) -
      collective_bytes - assignment.total.shared_bytes;
  for (std::size_t index = 0; index < kernel.histograms.size(); ++index) {
    std::int32_t& copies = kernel.histograms[index].copies;
    for (std::int64_t bytes = assignment.histogram_bytes[index];
         bytes > 0 && bytes <= spare && copies < banks; bytes *= 2) {
      spare -= bytes;
      copies *= 2;
    }
  }
}

}  // namespace

Plan place_values(Plan plan, const PlanRequest& request) {
  if (!plan.target.note.empty()) plan.notes.push_back(plan.target.note);
  for (Kernel& kernel : plan.kernels) {
    const PlacementSearch search(kernel, plan, request);
    const Assignment assignment = search.solve(true);

    for (Operand& operand : kernel.operands) operand.placement = Placement::global;
    for (std::size_t index = 0; index < assignment.places.size(); ++index) {
      Operand& operand = kernel.operands[search.candidates()[index].operand];
      operand.placement = assignment.places[index];
      record_reasons(operand, search, assignment, index);
      // Only staging is a reason to split the work.
      if (operand.slices > 1 && operand.placement != Placement::shared)
        kernel.parts = operand.slices = 1;
    }
    copy_counters(kernel, plan, assignment);
    pack(kernel, plan, assignment.histogram_bytes);
    kernel.microseconds = assignment.microseconds;

    std::string warning = pin_warning(kernel, search, assignment);
    if (!warning.empty()) plan.warnings.push_back(std::move(warning));
  }
  return plan;
}

}  // namespace perch::planner
