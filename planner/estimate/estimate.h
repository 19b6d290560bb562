#pragma once
#include <cstdint>
#include <vector>

#include "planner/plan/plan.h"

// What a finished plan takes at the shapes that were planned. No decision depends on it: those hold
// for a whole size class, and come from planner/cost.
namespace perch::estimate {

struct StepCost {
  double microseconds = 0;
  double bytes = 0;            // moved through memory
  double launches = 1;         // that the host makes
  double workspace_bytes = 0;  // of device memory, besides the plan's buffers
};

struct RunCost {
  std::vector<StepCost> steps;  // as in Plan::steps
  // One run among many in a stream, on arrays that are on the device.
  double microseconds = 0;
  std::int64_t device_bytes = 0;  // with the inputs and outputs; 0 on a CPU
};

// If the plan is cut into chunks, the totals are those of its passes.
[[nodiscard]] RunCost estimate_run(const Plan& plan);

// A count of bytes that stops at the largest i64.
[[nodiscard]] std::int64_t whole_bytes(double bytes);

}  // namespace perch::estimate
