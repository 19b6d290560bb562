#pragma once
#include <string>
#include <vector>

#include "planner/explain/explain.h"

namespace perch {

// One promise of a plan, held against what the compiler made.
struct Finding {
  std::string kernel;
  bool holds = true;
  std::string text;
};

struct Verification {
  std::string arch;
  std::vector<Finding> findings;

  [[nodiscard]] bool passed() const;
  [[nodiscard]] std::string text() const;  // a line for each finding, then the verdict
};

// Compiles each kernel, and checks its PTX and the compiler's report against the plan. Needs NVRTC
// but no GPU. Throws if NVRTC is missing, or cannot build for the plan's target.
[[nodiscard]] Verification verify(const Plan& plan);

// Checks `plan` against the kernels of `built`, which has as many.
[[nodiscard]] Verification verify(const Plan& plan, const Plan& built);

// Registers and spills, for explanations. Empty where the plan cannot be compiled here.
[[nodiscard]] std::vector<KernelResources> kernel_resources(const Plan& plan);

}  // namespace perch
