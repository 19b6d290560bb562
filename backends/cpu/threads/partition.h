#pragma once
#include <cstdint>

#include "planner/plan/kernel.h"

namespace perch::cpu {

// How a kernel's elements are cut into tasks. It follows from the sizes alone, so that sums have
// the same bits on any number of threads. A task is one segment of the elements of one tile of
// results; a flat kernel has one result.
struct Partition {
  std::int64_t results = 0;
  std::int64_t length = 0;  // elements for each result
  bool across = false;      // whether the neighbours in a block belong to different results
  std::int64_t tile = 1;
  std::int64_t tiles = 0;
  std::int64_t segment = 0;
  std::int64_t segments = 1;

  [[nodiscard]] std::int64_t tasks() const { return tiles * segments; }
};

[[nodiscard]] Partition make_partition(Kernel::Form form, std::int64_t count, std::int64_t results);

}  // namespace perch::cpu
