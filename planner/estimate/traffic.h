#pragma once
#include "planner/plan/plan.h"

namespace perch::estimate {

// All of these are for the shapes that were planned.
[[nodiscard]] double size_at(const Plan& plan, SizeId id);
[[nodiscard]] double bytes_of(const Plan& plan, const Buffer& buffer);

// The bytes that pass between the caches and memory, placed values aside.
struct Traffic {
  double read = 0;
  double written = 0;

  [[nodiscard]] double total() const { return read + written; }
};

// Of one walk over the kernel's elements.
[[nodiscard]] Traffic traffic_of(const Plan& plan, const Kernel& kernel);

}  // namespace perch::estimate
