#include "runtime/engine/plan_cache.h"

#include "backends/common/host_state.h"
#include "runtime/engine/family.h"

namespace perch {

std::shared_ptr<const RunPlan> PlanCache::find_or_make(const Family& family,
                                                       const ParameterSet& parameters,
                                                       const Layout& layout) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<const RunPlan> plan = plans_.find([&](const RunPlan& candidate) {
    if (!candidate.fits(layout) || !candidate.fits_shapes_of(parameters) ||
        !candidate.fits_values_of(parameters)) {
      return false;
    }
    const std::shared_ptr<const Plan> borrowed(std::shared_ptr<void>(), &candidate.plan());
    return HostState(borrowed).bind_shapes(layout.ports);
  });
  if (plan) return plan;

  plan = std::make_shared<const RunPlan>(family, parameters, layout);
  plans_.add(plan);
  ++made_;
  lock.unlock();
  for (const std::string& warning : plan->plan().warnings) family.warn(warning);
  return plan;
}

}  // namespace perch
