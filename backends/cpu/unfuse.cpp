#include "backends/cpu/unfuse.h"

#include <algorithm>
#include <utility>

namespace perch::cpu {
namespace {

Kernel with_only_stores(Kernel kernel) {
  kernel.form = Kernel::Form::flat;
  kernel.accumulators.clear();
  return kernel;
}

// Each element's term goes where the element later reads its running total.
Kernel storing_terms(const Kernel& march) {
  Kernel kernel = with_only_stores(march);
  kernel.stores.clear();
  for (const Accumulator& accumulator : march.accumulators) {
    for (const Accumulator::Result& result : accumulator.results) {
      const auto read = std::ranges::find(march.accesses, result.operand, &Access::operand);
      kernel.stores.push_back(
          {static_cast<std::int32_t>(kernel.accesses.size()), accumulator.terms[0].value});
      kernel.accesses.push_back(read != march.accesses.end() ? *read
                                                             : Access{.operand = result.operand});
    }
  }
  return kernel;
}

void add_kernel(Plan& plan, Step step, Kernel kernel) {
  step.index = plan.kernels.size();
  plan.steps.push_back(std::move(step));
  plan.kernels.push_back(std::move(kernel));
}

void add_scans(Plan& plan, Step step, const Kernel& march) {
  add_kernel(plan, step, storing_terms(march));
  step.is_kernel = false;
  for (const Accumulator& accumulator : march.accumulators) {
    for (const Accumulator::Result& result : accumulator.results) {
      const BufferId totals = march.operands[result.operand].buffer;
      step.index = plan.algorithms.size();
      plan.steps.push_back(step);
      plan.algorithms.push_back({.combiner = accumulator.combiner,
                                 .source = totals,
                                 .result = totals,
                                 .rows = march.result_count,
                                 .row_length = march.grid.at(GridSize::length)});
    }
  }
}

void add_reductions(Plan& plan, const Step& step, const Kernel& rows) {
  for (std::int32_t phase = 0; phase < rows.phases(); ++phase) {
    Kernel kernel = rows;
    kernel.stores.clear();
    std::erase_if(kernel.accumulators, [&](const Accumulator& one) { return one.phase != phase; });
    add_kernel(plan, step, std::move(kernel));
  }
}

bool is_fused(const Kernel& kernel) { return kernel.uses_own_results() && kernel.carried.empty(); }

}  // namespace

std::shared_ptr<const Plan> unfuse(std::shared_ptr<const Plan> plan) {
  if (std::ranges::none_of(plan->kernels, is_fused)) return plan;
  auto plain = std::make_shared<Plan>(*plan);
  plain->steps.clear();
  plain->kernels.clear();
  for (const Step& step : plan->steps) {
    if (!step.is_kernel) {
      plain->steps.push_back(step);
    } else if (const Kernel& kernel = plan->kernels[step.index]; !is_fused(kernel)) {
      add_kernel(*plain, step, kernel);
    } else {
      kernel.schedule == Schedule::march ? add_scans(*plain, step, kernel)
                                         : add_reductions(*plain, step, kernel);
      if (!kernel.stores.empty()) add_kernel(*plain, step, with_only_stores(kernel));
    }
  }
  return plain;
}

}  // namespace perch::cpu
