#pragma once
#include "planner/plan/plan.h"

namespace perch::planner {

// A chain of work on one 8- or 16-bit value, which a table could replace.
struct TabulationCase {
  double chain_cost = 0;  // the sum of its instruction costs
  std::int64_t entries = 0;
  std::int64_t entry_bytes = 0;
  Changes changes = Changes::often;  // of the uniforms that the table is filled from
  double elements = 0;               // lookups in a run
  double bytes_per_element = 0;      // that the kernel moves through memory in either case
};

// The microseconds that the table saves in a run, filling included; negative if it loses.
[[nodiscard]] double tabulation_gain(const TabulationCase& chain, const Target& target);

}  // namespace perch::planner
