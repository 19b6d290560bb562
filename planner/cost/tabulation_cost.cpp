#include "planner/cost/tabulation_cost.h"

#include <algorithm>

#include "planner/cost/cost_model.h"
#include "planner/plan/costs.h"

namespace perch::planner {

double tabulation_gain(const TabulationCase& chain, const Target& target) {
  Work work{.count = chain.elements,
            .bytes = chain.elements * chain.bytes_per_element,
            .operations = chain.chain_cost};
  const double computed = predict(work, {}, target);

  const PlacedValue table{.bytes = chain.entries * chain.entry_bytes,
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
  if (table.bytes <= target.limits.shared_bytes) {
    looked_up = std::min(looked_up, time_in(Placement::shared));
  }
  return computed - looked_up - change_rate(chain.changes, target) * predict(fill, {}, target);
}

}  // namespace perch::planner
