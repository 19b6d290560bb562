#pragma once
#include <memory>

#include "backends/common/stamp.h"
#include "runtime/engine/plan_runner.h"

namespace perch {

// The runner of a cached plan, which knows the calls that the plan holds for.
class CachedRunner : public PlanRunner {
 public:
  CachedRunner(const SharedState& shared, const std::shared_ptr<const CachedPlan>& plan,
               Profiler profiler);

  // Each of these takes the given state on if the plan holds for it, and otherwise returns false
  // and changes nothing. They allocate nothing after the first time.
  [[nodiscard]] bool accept(const ParameterSet& parameters);
  [[nodiscard]] bool accept(const RunArrays& arrays) {
    return cached_.fits(arrays) && bind_shapes(arrays.ports);
  }

 private:
  const CachedPlan& cached_;  // `plan()` keeps it alive
  std::uint64_t values_version_ = 0;
  std::uint64_t layout_version_ = 0;
  Stamp frozen_stamp_;
};

}  // namespace perch
