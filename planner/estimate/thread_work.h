#pragma once
#include "planner/estimate/instructions.h"

namespace perch::estimate {

// The instructions of all of a kernel's threads, for the shapes that were planned.
struct ThreadWork {
  Instructions main;
  Instructions other;     // of the launch that finds or merges the totals of splits
  double waits = 1;       // see `Demand::waits`
  double registers = 32;  // a guess, from the data that a thread holds
};

[[nodiscard]] ThreadWork thread_work(const Plan& plan, const Kernel& kernel);

}  // namespace perch::estimate
