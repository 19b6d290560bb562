#pragma once
#include <optional>
#include <vector>

#include "planner/plan/kernel.h"

namespace perch::cpu {

// A recurrence that only passes a signal through second-order sections, each with the next two of
// its carried values. A tuned loop then gives the same bits: see `Section`.
struct Cascade {
  static constexpr std::size_t factors_each = 5;

  Register input = no_register;   // it depends on no carried value
  Register output = no_register;  // the rounds' stores depend on those only through it
  std::vector<Register> factors;  // the same for the whole run; in the order of `Section`
};

[[nodiscard]] std::optional<Cascade> find_cascade(const Kernel& kernel);

}  // namespace perch::cpu
