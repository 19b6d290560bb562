#pragma once
#include <memory>
#include <set>

#include "backends/cuda/compile/compiler.h"
#include "core/base/system/process.h"
#include "core/graph/graph.h"
#include "core/graph/liveness.h"
#include "planner/planner.h"
#include "runtime/engine/device.h"
#include "runtime/engine/plan_cache.h"

namespace perch {

// What a pipeline and its copies share. Threads may use it at once.
struct SharedState {
  // Checks the graph and the options.
  SharedState(Graph described, Options chosen);

  // Passes a warning on, the first time that it comes up.
  void warn(const std::string& message) const;

  const std::uint64_t id;
  const Graph graph;  // with the values that it was loaded with
  const Options options;
  const Liveness live;
  const bool uses_thrust;
  const PlanRequest request;  // all but the shapes and strides
  const Device device;
  const std::shared_ptr<cuda::Compiler> compiler = std::make_shared<cuda::Compiler>();
  PlanCache plans;

 private:
  mutable ForkSafeMutex mutex_;
  mutable std::set<std::string> warned_;
};

// The position of `name` among `valid`. Throws otherwise: "there is no <what> <name>".
[[nodiscard]] std::size_t choose(std::string_view what, std::string_view name,
                                 const std::vector<std::string>& valid);

template <class Items>
[[nodiscard]] std::vector<std::string> names_of(const Items& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.push_back(item.name);
  return names;
}

}  // namespace perch
