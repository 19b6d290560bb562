#pragma once
#include <atomic>
#include <memory>

#include "core/base/system/process.h"
#include "runtime/engine/cached_plan.h"
#include "runtime/engine/lru_cache.h"

namespace perch {

// The plans of a pipeline and its copies. Threads that need the same plan make it once.
class PlanCache {
 public:
  [[nodiscard]] std::shared_ptr<const CachedPlan> find_or_make(const SharedState& shared,
                                                               const ParameterSet& parameters,
                                                               const RunArrays& arrays);
  [[nodiscard]] std::size_t made() const { return made_; }

 private:
  ForkSafeMutex mutex_;
  LruCache<const CachedPlan, 64> plans_;
  std::atomic<std::size_t> made_ = 0;
};

}  // namespace perch
