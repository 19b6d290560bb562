#include "planner/cost/tabulation_cost.h"

#include <algorithm>

#include "planner/cost/cost_model.h"
#include "planner/plan/costs.h"

namespace perch::planner {
namespace {

// Relative to `function`, which stands for exp and log.
double function_weight(Prim prim) {
  switch (prim) {
    case Prim::pow: return 4;
    case Prim::exp:
    case Prim::exp2: return 0.5;
    case Prim::log:
    case Prim::log2:
    case Prim::log10:
    case Prim::tanh: return 1;
    default: return 1.75;
  }
}

}  // namespace

double instruction_cost(Prim prim, Type type, const Target& target) {
  const Costs& costs = *target.costs;
  double width = 1;
  if (type == Type::f64) {
    width = costs.f64;
  } else if (!is_float(type)) {
    width = size_of(type) == 8 ? 2 * costs.integer : costs.integer;
  }
  if (is_approximate(prim)) {
    // An f64 function also needs about twice the terms.
    return costs.function * function_weight(prim) * (type == Type::f64 ? 2 * width : width);
  }
  switch (prim) {
    case Prim::bitcast: return 0;
    case Prim::cast:
    case Prim::floor:
    case Prim::ceil:
    case Prim::trunc:
    case Prim::rint: return std::max(costs.convert, width);
    case Prim::div:
    case Prim::sqrt: return costs.divide * width;
    case Prim::floor_div:
    case Prim::mod:
    case Prim::fmod: return 3 * costs.divide * width;
    default: return is_elementwise(prim) ? width : 0;
  }
}

double tabulation_gain(const TabulationCase& chain, const Target& target) {
  Work work{.count = chain.elements,
            .bytes = chain.elements * chain.bytes_per_element,
            .operations = chain.chain_cost};
  const double computed = predict(work, {}, target);

  const Demand table{.bytes = chain.entries * chain.entry_bytes,
                     .element_bytes = chain.entry_bytes,
                     .pattern = Pattern::divergent,
                     .reads = 1,
                     .on_host = false};
  const Work fill{.count = static_cast<double>(chain.entries),
                  .bytes = static_cast<double>(table.bytes),
                  .operations = chain.chain_cost};
  work.operations = target.costs->integer;
  const auto time_in = [&](Placement placement) {
    return predict(work, usage_of(table, placement, work, target), target);
  };
  double looked_up = time_in(Placement::global);
  if (chain.allow_shared && table.bytes <= target.limits.shared_bytes) {
    looked_up = std::min(looked_up, time_in(Placement::shared));
  }
  return computed - looked_up - change_rate(chain.changes, target) * predict(fill, {}, target);
}

}  // namespace perch::planner
