#pragma once
#include "planner/cost/cost_model.h"
#include "planner/estimate/estimate.h"

namespace perch::estimate {

[[nodiscard]] StepCost kernel_cost(const Plan& plan, const Kernel& kernel);

// The cost model's view of a kernel's placed values, at the shapes that were planned.
class PlaceCosts {
 public:
  PlaceCosts(const Plan& plan, const Kernel& kernel);

  [[nodiscard]] const planner::Work& work() const { return work_; }
  [[nodiscard]] const planner::Usage& usage() const { return usage_; }
  // How many times as long the kernel would take with one of its operands in another place.
  [[nodiscard]] double factor(const Operand& operand, Placement other) const;

 private:
  [[nodiscard]] planner::Usage usage_in(const Operand& operand, Placement placement) const;

  const Plan& plan_;
  const Kernel& kernel_;
  std::vector<double> shares_;  // of each operand's counted reads, that usually happen
  planner::Work work_;
  planner::Usage usage_;
};

}  // namespace perch::estimate
