#pragma once
#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "backends/cpu/compile/routine.h"
#include "backends/cpu/raster/raster_plan.h"
#include "backends/cpu/reduce/results.h"
#include "backends/cpu/run/binding.h"
#include "backends/cpu/threads/partition.h"
#include "backends/cpu/threads/scheduler.h"

namespace perch::cpu {

// Runs one kernel: shares its tasks among threads, and merges what they accumulated.
class KernelRunner {
 public:
  KernelRunner(const Kernel& kernel, const LoopSet& loops, const Target& target);
  ~KernelRunner();

  // `addresses` has one entry for each buffer of the plan.
  void run(const HostState& host, std::span<void* const> addresses, Scheduler& scheduler);

  // A kernel may instead be run a range of units at a time. Those are the results of a reduction,
  // the rows of a grid, or else the elements. This says how many there are, or 0 if it must be run
  // whole.
  [[nodiscard]] std::int64_t count_units(const HostState& host, std::span<void* const> addresses);
  // On the calling thread. It touches no more of a buffer than those units need.
  void run_units(const HostState& host, std::span<void* const> addresses, std::int64_t begin,
                 std::int64_t end, bool keep_in_cache);
  // Call before the first `run_units` of each run.
  void begin_units() { is_new_run_ = true; }

 private:
  struct Worker;
  struct Task {
    std::int64_t first_result, end_result;
    std::int64_t segment;
    std::int64_t begin, end;  // among each result's elements
  };

  void bind(const HostState& host, std::span<void* const> addresses, bool keep_in_cache);
  void prepare_raster(const HostState& host);
  [[nodiscard]] bool is_tiled() const;
  [[nodiscard]] std::int64_t task_count() const;
  [[nodiscard]] std::size_t slots_for(const Scheduler& scheduler, std::int64_t count) const;
  void start(Worker& worker, bool operands_are_whole);
  void perform(Worker& worker, std::int64_t task);
  void run_task(Worker& worker, const Task& task);
  void run_elements(Worker& worker, std::int64_t begin, std::int64_t end, std::int64_t ahead);
  void run_raster(Worker& worker, std::int64_t begin, std::int64_t end);
  void run_tile(Worker& worker, std::int64_t index);
  void sum_short_rows(Worker& worker, const Task& task);
  void run_along(Worker& worker, const Task& task);
  void run_across(Worker& worker, const Task& task);
  void merge_histograms();

  const Kernel& kernel_;
  const LoopSet& loops_;
  Routine routine_;
  Binding binding_;
  Partition cut_;
  std::int64_t tiles_a_task_ = 1;  // it follows the threads, and changes no bit
  Results results_;
  std::unique_ptr<RasterPlan> raster_;                                 // if it runs row by row
  std::optional<std::tuple<std::uint64_t, bool, bool>> raster_basis_;  // what that was made for
  std::int64_t units_a_task_ = 1;                                      // of that
  bool is_new_run_ = true;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace perch::cpu
