#pragma once
#include <span>
#include <vector>

#include "backends/cpu/reduce/lane_reducer.h"
#include "backends/cpu/threads/partition.h"

namespace perch::cpu {

// Takes what a kernel's tasks have accumulated, from any thread, and writes its results.
class Results {
 public:
  Results(const Kernel& kernel, const Binding& binding, const Partition& cut, const LoopSet& loops);

  [[nodiscard]] const Partial& start_of(std::size_t accumulator) const {
    return combiners_[accumulator].start;
  }

  void begin_run();
  // These take neighbouring results, from `first`.
  void deliver(std::size_t accumulator, std::int64_t first, std::int64_t segment,
               std::span<const Partial> partials);
  void deliver_lanes(std::span<LaneReducer> reducers, std::int64_t first, std::int64_t segment);
  // For a plain sum of one segment.
  void write_sums(std::size_t accumulator, std::int64_t first, std::span<const double> sums) const;
  // Call after the last task.
  void merge_segments();

 private:
  void write_results(std::size_t accumulator, std::int64_t first,
                     std::span<const Partial> partials) const;
  [[nodiscard]] std::span<Partial> partials_of(std::size_t accumulator, std::int64_t segment);

  const Kernel& kernel_;
  const Binding& binding_;
  const Partition& cut_;
  const LoopSet& loops_;
  std::vector<HostCombiner> combiners_;  // of each accumulator
  std::vector<Partial> partials_;        // of each segment, if there are several
};

}  // namespace perch::cpu
