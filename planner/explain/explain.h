#pragma once
#include <span>
#include <string>

#include "planner/plan/plan.h"

namespace perch {

// What the compiler made of one kernel of the plan for `arch`.
struct KernelResources {
  std::string arch;
  std::string kernel;
  std::int64_t registers = 0;
  std::int64_t spill_bytes = 0;
};

// Each of these takes the plans of one pipeline, one for each architecture, and at least one.
// The result ends with a newline.

// For a terminal. Several plans are set side by side, with their differences marked.
[[nodiscard]] std::string plan_text(std::span<const Plan> plans,
                                    std::span<const KernelResources> resources = {});

// An object for one plan, and a list for several.
[[nodiscard]] std::string plan_json(std::span<const Plan> plans,
                                    std::span<const KernelResources> resources = {});

// A Graphviz graph for each plan.
[[nodiscard]] std::string plan_dot(std::span<const Plan> plans);

// One page that loads nothing else.
[[nodiscard]] std::string plan_html(std::span<const Plan> plans,
                                    std::span<const KernelResources> resources = {});

}  // namespace perch
