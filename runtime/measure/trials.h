#pragma once
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/json.h"
#include "perch/pipeline.hpp"
#include "planner/plan/plan.h"

namespace perch::measure {

// One way to run a pipeline.
struct Trial {
  std::string label;  // how it differs from the plan: "curve in global"
  Pipeline pipeline;
  std::shared_ptr<const Plan> plan;
  double microseconds = 0;  // for a run, once it has been timed
};

// Trials of one pipeline on the same inputs. The first is the planner's own choice.
struct Experiment {
  std::vector<NamedView> inputs;
  std::vector<Trial> trials;

  Experiment(const Pipeline& pipeline, std::vector<NamedView> views);

  // Adds the pipeline under other options.
  void add(std::string label, Options options);
  // Adds each other legal place for each value, and for all values at once. Of many values, only
  // the `most_values` most read are moved one by one; returns how many that leaves out.
  std::size_t add_placements(std::size_t most_values);

  [[nodiscard]] const Trial& fastest() const;
};

// Where a plan has its values: "shared", or "args+global", in the order of the kernels' operands.
// For many values, only which places they use.
[[nodiscard]] std::string places_text(const Plan& plan);

// A list of the trials, each with its places and its time.
[[nodiscard]] Json trials_json(const Experiment& experiment);

}  // namespace perch::measure
