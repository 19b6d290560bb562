#pragma once
#include "planner/plan/plan.h"

namespace perch::planner {

// What a kernel does, apart from reading placed values.
struct Work {
  double count = 0;
  double bytes = 0;
  double operations = 0;    // for each element, in f32 additions
  double lookups = 0;       // likewise
  double loaded_bytes = 4;  // for each element, by wide loads
  std::int32_t vector_width = 4;
  std::int64_t static_shared_bytes = 0;
  bool flat = true;
  bool loops = false;
  bool several_vectors = true;  // whether a thread gains from several loads in flight
  bool accumulates = false;
  bool counts = false;        // whether it has histograms
  bool follows_rows = false;  // whether it reads a value for each row, which a new block waits for

  [[nodiscard]] double per_element() const { return operations + lookups; }
};

[[nodiscard]] Work work_of(const Kernel& kernel, const Plan& plan, bool vectorize);

// The launch when each block has `shared_bytes` of dynamic shared memory. That of a kernel with
// accumulators ignores them, because the bits of its results follow from the launch.
[[nodiscard]] Launch choose_launch(const Work& work, std::int64_t shared_bytes,
                                   const Target& target);

// Whether one tile moves `ratio` times what its block stages.
[[nodiscard]] bool repays_staging(const Launch& launch, const Work& work, std::int64_t shared_bytes,
                                  double ratio);

// How many such blocks fit on one SM at a time; at least one.
[[nodiscard]] std::int64_t resident_blocks(std::int64_t threads, std::int64_t shared_bytes,
                                           const Limits& limits);

}  // namespace perch::planner
