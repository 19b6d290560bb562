#include "runtime/engine/cached_runner.h"

#include <utility>

namespace perch {

CachedRunner::CachedRunner(const SharedState& shared, const std::shared_ptr<const CachedPlan>& plan,
                           Profiler profiler)
    : PlanRunner(shared, std::shared_ptr<const Plan>(plan, &plan->plan()),
                 {.parameters = plan->slots().size(),
                  .profiler = std::move(profiler),
                  .states = plan->states()}),
      cached_(*plan) {}

bool CachedRunner::accept(const ParameterSet& parameters) {
  if (parameters.version() == values_version_) return true;
  const bool new_layout = parameters.layout_version() != layout_version_;
  if (new_layout && !cached_.fits_shapes_of(parameters)) return false;
  if (!cached_.fits_sizes_of(parameters)) return false;

  const std::vector<std::size_t>& slots = cached_.slots();
  const Stamp stamp(0, plan()->frozen,
                    [&](std::size_t index) { return parameters.version(slots[index]); });
  if (frozen_stamp_.is_stale(stamp) && !cached_.fits_values_of(parameters)) return false;

  for (std::size_t index = 0; index < slots.size(); ++index) {
    const std::size_t slot = slots[index];
    set_value(index, {parameters[slot].value.view().data, parameters.version(slot)});
  }
  values_version_ = parameters.version();
  layout_version_ = parameters.layout_version();
  frozen_stamp_ = stamp;
  return true;
}

}  // namespace perch
