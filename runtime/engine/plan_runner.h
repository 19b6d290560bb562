#pragma once
#include <memory>
#include <span>
#include <vector>

#include "backends/common/executor.h"
#include "backends/common/stamp.h"
#include "runtime/engine/shared_state.h"
#include "runtime/inspect/inspect.h"

namespace perch {

// One plan as one pipeline carries it out: its sizes, its hoisted values and its device memory.
class PlanRunner {
 public:
  PlanRunner(const SharedState& shared, std::shared_ptr<const CachedPlan> plan, Profiler profiler);

  [[nodiscard]] const std::shared_ptr<const Plan>& plan() const { return plan_; }

  // Each of these takes the given state on if the plan holds for it, and otherwise returns false
  // and changes nothing. They allocate nothing after the first time.
  [[nodiscard]] bool accept(const ParameterSet& parameters);
  [[nodiscard]] bool accept(const RunArrays& arrays);

  // The type and shape of each output, at the most that it can need.
  [[nodiscard]] std::span<const View> outputs() const { return outputs_; }
  // After a run, this counts what `compress` kept.
  [[nodiscard]] Dims output_shape(std::size_t output) const;

  // The first run compiles.
  void run(std::span<void* const> addresses, Stream stream);
  void update(Stream stream);

 private:
  [[nodiscard]] std::unique_ptr<Executor> make_executor() const;

  const SharedState& shared_;
  std::shared_ptr<const CachedPlan> cached_;
  std::shared_ptr<const Plan> plan_;
  Profiler profiler_;
  HostState host_;
  std::unique_ptr<Executor> executor_;

  std::vector<ParameterValue> values_;
  std::uint64_t values_version_ = 0;
  std::uint64_t layout_version_ = 0;
  Stamp frozen_stamp_;

  bool has_shapes_ = false;
  std::vector<View> ports_;
  std::vector<View> outputs_;
};

}  // namespace perch
