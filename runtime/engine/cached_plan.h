#pragma once
#include <span>
#include <vector>

#include "core/ir/value_guard.h"
#include "planner/plan/plan.h"
#include "runtime/engine/parameter_set.h"

namespace perch {

struct SharedState;

// What feeds an input port: an input of the graph by its index or, counting on from those, the slot
// of a uniform or table that is read like one.
using InputId = std::size_t;

// The arrays of a run as its kernels see them. Data is not read, and strides are empty if dense.
struct RunArrays {
  std::span<const InputId> inputs;  // in rising order
  std::span<const View> ports;      // one for each input; then the outputs, unless all are dense
  bool aligned = true;              // see `PlanRequest`
};

// The graph to plan for `arrays`: with the current values, and only the inputs that they give.
// `slots` gets the slot of each of its parameters.
[[nodiscard]] Graph graph_for(const SharedState& shared, const ParameterSet& parameters,
                              const RunArrays& arrays, std::vector<std::size_t>& slots);

// Whether two states of a parameter hold the same bits, given that they have one shape.
[[nodiscard]] bool same_value(const Parameter& planned, const Parameter& now);

// Whether the guards hold for `parameters`. `slots` has the slot of each parameter that they read.
[[nodiscard]] bool all_hold(const std::vector<ValueGuard>& guards, const ParameterSet& parameters,
                            const std::vector<std::size_t>& slots);

// Gives `all` the caller's `ports`, and blanks where the plan has the inputs of so many `states`.
void add_state_ports(const Plan& plan, std::size_t states, std::span<const View> ports,
                     std::vector<View>& all);

// A plan for runs, with all that it was made for. None of the questions allocates.
class CachedPlan {
 public:
  CachedPlan(const SharedState& shared, const ParameterSet& parameters, const RunArrays& arrays);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  // How many it keeps between runs.
  [[nodiscard]] std::size_t states() const {
    return plan_.ports.size() - plan_.input_count - graph_.outputs.size();
  }
  // What was planned. Of its values, only those that the plan froze are still current.
  [[nodiscard]] const Graph& graph() const { return graph_; }
  // The slot of each parameter of that graph.
  [[nodiscard]] const std::vector<std::size_t>& slots() const { return slots_; }

  // Whether inputs, types, ranks, density, alignment and size class agree. The guards are the
  // caller's.
  [[nodiscard]] bool fits(const RunArrays& arrays) const;
  [[nodiscard]] bool fits_shapes_of(const ParameterSet& parameters) const;
  // Whether the sizes that follow from uniforms agree, given that the shapes do.
  [[nodiscard]] bool fits_sizes_of(const ParameterSet& parameters) const {
    return all_hold(value_guards_, parameters, slots_);
  }
  // Whether those and the frozen values agree.
  [[nodiscard]] bool fits_values_of(const ParameterSet& parameters) const;

 private:
  std::vector<InputId> inputs_;
  std::vector<View> ports_;
  bool aligned_;
  std::vector<bool> present_;
  std::vector<std::size_t> slots_;
  Graph graph_;
  std::vector<ValueGuard> value_guards_;
  Plan plan_;
};

}  // namespace perch
