#pragma once
#include <memory>
#include <span>
#include <vector>

#include "backends/common/executor.h"
#include "runtime/engine/input_copies.h"
#include "runtime/engine/shared_state.h"
#include "runtime/inspect/inspect.h"

namespace perch {

// Carries out one plan, of a whole run or of a pass over chunks. It holds the plan's sizes, its
// hoisted values and its device memory.
class PlanRunner {
 public:
  struct Settings {
    std::size_t parameters = 0;  // how many the plan's graph has
    bool warns = true;           // passes on the compiler's warnings, on the thread that runs it
    Profiler profiler{};
    std::size_t states = 0;  // how many it keeps
  };

  PlanRunner(const SharedState& shared, std::shared_ptr<const Plan> plan, Settings settings);

  [[nodiscard]] const std::shared_ptr<const Plan>& plan() const { return plan_; }

  // Takes on the shapes and strides of the caller's `ports`, of which dense outputs may be left
  // out. False, with nothing changed, if the plan's guards refuse them. It allocates only the first
  // time.
  [[nodiscard]] bool bind_shapes(std::span<const View> ports);
  void set_value(std::size_t parameter, const ParameterValue& value) { values_[parameter] = value; }

  // The type and shape of each output, at the most that it can need.
  [[nodiscard]] std::span<const View> outputs() const { return outputs_; }
  [[nodiscard]] std::span<const View> states() const { return states_; }
  // After a run, this counts what `compress` kept.
  [[nodiscard]] Dims output_shape(std::size_t output) const;

  // The first run compiles. An output may be the very array of an input. The ports of state need
  // addresses too.
  void run(std::span<void* const> addresses, Stream stream);
  void update(Stream stream);

 private:
  [[nodiscard]] std::unique_ptr<Executor> make_executor() const;
  [[nodiscard]] bool bind_host(std::span<const View> ports);

  const SharedState& shared_;
  std::shared_ptr<const Plan> plan_;
  Settings settings_;
  HostState host_;
  std::unique_ptr<Executor> executor_;
  InputCopies input_copies_;
  std::vector<ParameterValue> values_;

  bool has_shapes_ = false;
  std::vector<View> ports_;
  std::vector<View> outputs_;
  std::vector<View> states_;
  std::vector<View> all_ports_;  // those of state too
};

}  // namespace perch
