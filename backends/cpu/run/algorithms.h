#pragma once
#include <cstdint>

#include "backends/cpu/simd/memory.h"
#include "backends/cpu/threads/scheduler.h"
#include "core/ir/scalar/combiner.h"

namespace perch::cpu {

// Dense rows of a step's source and result, which may be the same memory.
struct Rows {
  const void* source = nullptr;
  void* result = nullptr;
  Type type = Type::f64;
  std::int64_t count = 0;
  std::int64_t length = 0;
};

void scan_each(const Rows& rows, Combiner combiner, Scheduler& scheduler);
void sort_each(const Rows& rows, Memory& scratch, Scheduler& scheduler);
// The result has one element for each of `ranks`, which the rows share out equally.
void select_each(const Rows& rows, const std::int64_t* ranks, std::int64_t rank_count,
                 Scheduler& scheduler);
// The result has `position_count` i64 positions, which the rows share out equally.
void top_of_each(const Rows& rows, std::int64_t position_count, Scheduler& scheduler);

}  // namespace perch::cpu
