#include "backends/cpu/kernel_runner.h"

#include <algorithm>

#include "backends/cpu/reduce/bin_counts.h"
#include "backends/cpu/reduce/lane_reducer.h"
#include "backends/cpu/reduce/run_reducer.h"
#include "backends/cpu/run/interpreter.h"

namespace perch::cpu {

struct alignas(cache_line) KernelRunner::Worker {
  explicit Worker(const KernelRunner& runner)
      : interpreter(runner.kernel_, runner.routine_, runner.binding_, runner.loops_),
        runs(RunReducer::for_each_set(runner.kernel_, runner.loops_)) {
    const Kernel& kernel = runner.kernel_;
    for (const Accumulator& accumulator : kernel.accumulators) {
      if (kernel.form != Kernel::Form::flat) lanes.emplace_back(accumulator, runner.loops_);
    }
    for (const Histogram& histogram : kernel.histograms)
      histograms.emplace_back(histogram, runner.loops_);
    // The spare ones keep other workers' partials off these cache lines.
    partials.resize(kernel.accumulators.size() * most_rows + 2);
  }

  static constexpr std::int64_t most_rows = 32;  // in one block

  Interpreter interpreter;
  std::vector<RunReducer> runs;
  std::vector<LaneReducer> lanes;
  std::vector<BinCounts> histograms;
  std::vector<Partial> partials;
  bool started = false;
};

KernelRunner::KernelRunner(const Kernel& kernel, const LoopSet& loops, const Target& target)
    : kernel_(kernel),
      loops_(loops),
      routine_(make_routine(kernel, loops, target)),
      binding_(kernel) {
  for (const Accumulator& accumulator : kernel.accumulators) {
    combiners_.push_back(host_combiner(accumulator.combiner, accumulator.type));
  }
}

KernelRunner::~KernelRunner() = default;

std::size_t KernelRunner::slots_for(const Scheduler& scheduler, std::int64_t count) const {
  std::int64_t bins = 1;
  for (const Histogram& histogram : kernel_.histograms) bins += histogram.bins;
  // A thread must count enough to repay clearing and merging its own bins.
  return scheduler.threads_for(std::min(cut_.tasks(), count / bins), count * routine_.cost);
}

void KernelRunner::run(const HostState& host, std::span<void* const> addresses,
                       Scheduler& scheduler) {
  binding_.pack(host, addresses);
  const std::int64_t count = binding_.size(kernel_.count);
  const bool flat = kernel_.form == Kernel::Form::flat;
  cut_ = make_partition(kernel_.form, count, flat ? 1 : binding_.size(kernel_.result_count));
  binding_.lay_out(cut_.across);

  const std::size_t slots = slots_for(scheduler, count);
  while (workers_.size() < slots) workers_.push_back(std::make_unique<Worker>(*this));
  for (const auto& worker : workers_) worker->started = false;
  if (cut_.segments > 1) {
    partials_.resize(kernel_.accumulators.size() * cut_.results * cut_.segments);
  }
  scheduler.run(slots, cut_.tasks(),
                [&](std::size_t slot, std::int64_t task) { perform(*workers_[slot], task); });
  if (cut_.segments > 1) merge_segments();
  merge_histograms();
}

void KernelRunner::perform(Worker& worker, std::int64_t index) {
  if (!worker.started && cut_.length > 0) {
    worker.started = true;
    worker.interpreter.begin_run(cut_.across ? worker.lanes.size() : worker.runs.size());
    for (BinCounts& counts : worker.histograms) counts.clear();
  }
  const std::int64_t first = index / cut_.segments * cut_.tile;
  const std::int64_t segment = index % cut_.segments;
  const std::int64_t begin = segment * cut_.segment;
  const Task task{first, std::min(first + cut_.tile, cut_.results), segment, begin,
                  std::min(begin + cut_.segment, cut_.length)};
  if (cut_.across) return run_across(worker, task);
  run_along(worker, task);
  if (binding_.bypasses_cache) loops_.flush_uncached();
}

// A block holds part of one result's elements, or all those of several.
void KernelRunner::run_along(Worker& worker, const Task& task) {
  constexpr auto block = static_cast<std::int64_t>(block_length);
  const std::int64_t rows_a_block = std::clamp<std::int64_t>(
      block / std::max<std::int64_t>(cut_.length, 1), 1, Worker::most_rows);
  for (std::int64_t result = task.first_result; result < task.end_result; result += rows_a_block) {
    const std::size_t rows = std::min(rows_a_block, task.end_result - result);
    const auto own = [&](std::size_t k) {
      return std::span(worker.partials).subspan(k * rows, rows);
    };
    for (std::size_t k = 0; k < combiners_.size(); ++k)
      std::ranges::fill(own(k), combiners_[k].start);
    for (std::int64_t at = task.begin; at < task.end; at += block) {
      const std::size_t length = std::min(block, task.end - at);
      worker.interpreter.compute(result * cut_.length + at, length * rows, block);
      for (RunReducer& reducer : worker.runs) {
        reducer.add(worker.interpreter, rows, length, at, worker.partials);
      }
      for (BinCounts& counts : worker.histograms) {
        worker.interpreter.fetch_ahead();
        counts.add(worker.interpreter, length);
      }
      worker.interpreter.store();
    }
    for (RunReducer& reducer : worker.runs) reducer.flush(worker.partials);
    for (std::size_t k = 0; k < combiners_.size(); ++k) deliver(k, result, task.segment, own(k));
  }
}

// A block holds one element of each result of the tile, or several if that is all the results.
void KernelRunner::run_across(Worker& worker, const Task& task) {
  const std::int64_t width = task.end_result - task.first_result;
  const std::int64_t depth = cut_.tiles == 1 ? static_cast<std::int64_t>(block_length) / width : 1;
  for (LaneReducer& reducer : worker.lanes) reducer.start(width, depth);
  for (std::int64_t at = task.begin; at < task.end; at += depth) {
    const std::size_t n = std::min(depth, task.end - at) * width;
    worker.interpreter.compute(at * cut_.results + task.first_result, n, depth * cut_.results);
    for (LaneReducer& reducer : worker.lanes) reducer.add(worker.interpreter, n, at);
  }
  for (std::size_t k = 0; k < combiners_.size(); ++k) {
    deliver(k, task.first_result, task.segment, worker.lanes[k].merge_lanes());
  }
}

std::span<Partial> KernelRunner::partials_of(std::size_t accumulator, std::int64_t segment) {
  return std::span(partials_).subspan((accumulator * cut_.segments + segment) * cut_.results,
                                      cut_.results);
}

void KernelRunner::deliver(std::size_t accumulator, std::int64_t first, std::int64_t segment,
                           std::span<const Partial> partials) {
  if (cut_.segments == 1) return write_results(accumulator, first, partials);
  std::ranges::copy(partials, partials_of(accumulator, segment).begin() + first);
}

void KernelRunner::write_results(std::size_t accumulator, std::int64_t first,
                                 std::span<const Partial> partials) const {
  const HostCombiner& combiner = combiners_[accumulator];
  const Accumulator& source = kernel_.accumulators[accumulator];
  for (const Accumulator::Result& wanted : source.results) {
    const Type type = binding_.type(wanted.operand);
    std::byte* results = binding_.operands[wanted.operand];
    if (wanted.unfinished) {
      combiner.pack(partials, results + first * info_of(source.combiner).partial_bytes);
    } else {
      combiner.finish(partials, wanted.statistic, wanted.ddof, type,
                      results + first * size_of(type));
    }
  }
}

// In pairs, which loses fewer digits than in turn.
void KernelRunner::merge_segments() {
  for (std::size_t k = 0; k < combiners_.size(); ++k) {
    for (std::int64_t gap = 1; gap < cut_.segments; gap *= 2) {
      for (std::int64_t at = 0; at + gap < cut_.segments; at += 2 * gap) {
        combiners_[k].merge(partials_of(k, at).data(), partials_of(k, at + gap));
      }
    }
    write_results(k, 0, partials_of(k, 0));
  }
}

void KernelRunner::merge_histograms() {
  for (std::size_t k = 0; k < kernel_.histograms.size(); ++k) {
    const Histogram& histogram = kernel_.histograms[k];
    auto* totals = reinterpret_cast<std::int64_t*>(binding_.operands[histogram.operand]);
    std::fill_n(totals, histogram.bins, 0);
    for (const auto& worker : workers_) {
      if (worker->started) worker->histograms[k].add_to(totals);
    }
  }
}

}  // namespace perch::cpu
