#include "runtime/engine/plan_cache.h"

#include "backends/common/host_state.h"
#include "runtime/engine/shared_state.h"

namespace perch {

std::shared_ptr<const CachedPlan> PlanCache::find_or_make(const SharedState& shared,
                                                          const ParameterSet& parameters,
                                                          const RunArrays& arrays) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<const CachedPlan> plan = plans_.find([&](const CachedPlan& candidate) {
    if (!candidate.fits(arrays) || !candidate.fits_shapes_of(parameters) ||
        !candidate.fits_values_of(parameters)) {
      return false;
    }
    const std::shared_ptr<const Plan> borrowed(std::shared_ptr<void>(), &candidate.plan());
    std::vector<View> ports;
    add_state_ports(candidate.plan(), candidate.states(), arrays.ports, ports);
    return HostState(borrowed).bind_shapes(ports);
  });
  if (plan) return plan;

  plan = std::make_shared<const CachedPlan>(shared, parameters, arrays);
  plans_.add(plan);
  ++made_;
  lock.unlock();
  for (const std::string& warning : plan->plan().warnings) shared.warn(warning);
  return plan;
}

}  // namespace perch
