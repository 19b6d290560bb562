#pragma once
#include <atomic>
#include <memory>
#include <mutex>

#include "runtime/engine/recent.h"
#include "runtime/engine/run_plan.h"

namespace perch {

// The plans of a pipeline and its copies. Threads that need the same plan make it once.
class PlanCache {
 public:
  [[nodiscard]] std::shared_ptr<const RunPlan> find_or_make(const Family& family,
                                                            const ParameterSet& parameters,
                                                            const Layout& layout);
  [[nodiscard]] std::size_t made() const { return made_; }

 private:
  std::mutex mutex_;
  Recent<const RunPlan, 64> plans_;
  std::atomic<std::size_t> made_ = 0;
};

}  // namespace perch
