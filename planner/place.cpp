#include "planner/place.h"

#include "planner/pack.h"
#include "planner/place_reasons.h"

namespace perch::planner {

void place_values(Plan& plan, const PlanRequest& request) {
  if (!plan.target.note.empty()) plan.notes.push_back(plan.target.note);
  for (Kernel& kernel : plan.kernels) {
    const Contest contest(kernel, plan, request);
    const Assignment assignment = contest.solve(true);

    for (Operand& operand : kernel.operands) operand.placement = Placement::global;
    for (std::size_t index = 0; index < assignment.places.size(); ++index) {
      Operand& operand = kernel.operands[contest.candidates()[index].operand];
      operand.placement = assignment.places[index];
      record_reasons(operand, contest, assignment, index);
    }
    pack(kernel, plan, assignment.histogram_bytes);
    kernel.launch = choose_launch(contest.work(), kernel.shared_bytes, plan.target);
    kernel.microseconds = assignment.microseconds;

    std::string warning = pin_warning(kernel, contest, assignment);
    if (!warning.empty()) plan.warnings.push_back(std::move(warning));
  }
}

}  // namespace perch::planner
