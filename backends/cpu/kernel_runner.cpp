#include "backends/cpu/kernel_runner.h"

#include <algorithm>

#include "backends/cpu/reduce/bin_counts.h"
#include "backends/cpu/reduce/lane_reducer.h"
#include "backends/cpu/reduce/row_sums.h"
#include "backends/cpu/reduce/run_reducer.h"
#include "backends/cpu/run/interpreter.h"

namespace perch::cpu {
namespace {

constexpr auto block_elements = static_cast<std::int64_t>(block_length);

std::int64_t rows_a_block(std::int64_t length) {
  return std::clamp<std::int64_t>(block_elements / std::max<std::int64_t>(length, 1), 1, most_rows);
}

}  // namespace

struct alignas(cache_line) KernelRunner::Worker {
  explicit Worker(const KernelRunner& runner)
      : interpreter(runner.kernel_, runner.routine_, runner.binding_, runner.loops_),
        runs(RunReducer::for_each_set(runner.kernel_, runner.loops_)) {
    const Kernel& kernel = runner.kernel_;
    for (const Accumulator& accumulator : kernel.accumulators) {
      if (kernel.form != Kernel::Form::flat) lanes.emplace_back(accumulator, runner.loops_);
    }
    if (kernel.form != Kernel::Form::flat &&
        std::ranges::all_of(kernel.accumulators, is_plain_sum)) {
      for (const Accumulator& sum : kernel.accumulators) row_sums.emplace_back(sum, runner.loops_);
    }
    for (const Histogram& histogram : kernel.histograms)
      histograms.emplace_back(histogram, runner.loops_);
    // The spare ones keep other workers' partials off these cache lines.
    partials.resize(kernel.accumulators.size() * most_rows + 2);
  }

  void count_and_store(std::size_t n) {
    for (BinCounts& counts : histograms) {
      interpreter.fetch_ahead();
      counts.add(interpreter, n);
    }
    interpreter.store();
  }

  Interpreter interpreter;
  std::vector<RunReducer> runs;
  std::vector<LaneReducer> lanes;
  std::vector<RowSums> row_sums;  // for every accumulator, or none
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

void KernelRunner::bind(const HostState& host, std::span<void* const> addresses,
                        bool keep_in_cache) {
  binding_.pack(host, addresses);
  const bool flat = kernel_.form == Kernel::Form::flat;
  const bool is_exact = std::ranges::none_of(kernel_.accumulators, [](const Accumulator& each) {
    return sums_floats(tuning_of(each)) || tuning_of(each) == Tuning::product;
  });
  cut_ = make_partition(kernel_.form, binding_.size(kernel_.count),
                        flat ? 1 : binding_.size(kernel_.result_count), is_exact);
  binding_.lay_out(cut_.across, keep_in_cache);
}

// Only sums depend on the order of the elements.
bool KernelRunner::is_tiled() const {
  return binding_.tiling.height > 0 && kernel_.accumulators.empty() && cut_.length > 0;
}

std::int64_t KernelRunner::task_count() const {
  return is_tiled() ? binding_.tiling.count_tiles(cut_.length) : cut_.tasks();
}

std::size_t KernelRunner::slots_for(const Scheduler& scheduler, std::int64_t count) const {
  std::int64_t bins = 1;
  for (const Histogram& histogram : kernel_.histograms) bins += histogram.bins;
  // A thread must count enough to repay clearing and merging its own bins.
  return scheduler.threads_for(std::min(task_count(), count / bins), count * routine_.cost);
}

void KernelRunner::run(const HostState& host, std::span<void* const> addresses,
                       Scheduler& scheduler) {
  bind(host, addresses, false);
  const std::size_t slots = slots_for(scheduler, binding_.size(kernel_.count));
  while (workers_.size() < slots) workers_.push_back(std::make_unique<Worker>(*this));
  for (const auto& worker : workers_) worker->started = false;
  if (cut_.segments > 1) {
    partials_.resize(kernel_.accumulators.size() * cut_.results * cut_.segments);
  }
  scheduler.run(slots, task_count(),
                [&](std::size_t slot, std::int64_t task) { perform(*workers_[slot], task); });
  if (cut_.segments > 1) merge_segments();
  merge_histograms();
}

std::int64_t KernelRunner::count_units(const HostState& host, std::span<void* const> addresses) {
  bind(host, addresses, false);
  if (cut_.length == 0) return 0;
  if (kernel_.form == Kernel::Form::flat) return kernel_.reduces() || is_tiled() ? 0 : cut_.length;
  // Each result must be added up just as it is in a whole run.
  return cut_.segments == 1 && (!cut_.across || cut_.tiles > 1) ? cut_.results : 0;
}

void KernelRunner::run_units(const HostState& host, std::span<void* const> addresses,
                             std::int64_t begin, std::int64_t end, bool keep_in_cache) {
  bind(host, addresses, keep_in_cache);
  if (workers_.empty()) workers_.push_back(std::make_unique<Worker>(*this));
  Worker& worker = *workers_.front();
  start(worker, false);
  if (kernel_.form == Kernel::Form::flat) {
    run_elements(worker, begin, end, block_elements);
  } else {
    for (std::int64_t first = begin; first < end; first += cut_.tile) {
      run_task(worker, {first, std::min(first + cut_.tile, end), 0, 0, cut_.length});
    }
  }
  if (binding_.bypasses_cache) loops_.flush_uncached();
}

void KernelRunner::start(Worker& worker, bool operands_are_whole) {
  worker.started = true;
  worker.interpreter.begin_run(cut_.across ? worker.lanes.size() : worker.runs.size(),
                               operands_are_whole);
  for (BinCounts& counts : worker.histograms) counts.clear();
}

void KernelRunner::perform(Worker& worker, std::int64_t index) {
  if (!worker.started && cut_.length > 0) start(worker, true);
  if (is_tiled()) {
    run_tile(worker, index);
  } else {
    const std::int64_t first = index / cut_.segments * cut_.tile;
    const std::int64_t segment = index % cut_.segments;
    const std::int64_t begin = segment * cut_.segment;
    run_task(worker, {first, std::min(first + cut_.tile, cut_.results), segment, begin,
                      std::min(begin + cut_.segment, cut_.length)});
  }
  if (binding_.bypasses_cache) loops_.flush_uncached();
}

void KernelRunner::run_task(Worker& worker, const Task& task) {
  if (kernel_.accumulators.empty())
    return run_elements(worker, task.begin, task.end, block_elements);
  if (cut_.across) return run_across(worker, task);
  const bool is_short = cut_.length > 0 && cut_.length <= block_elements;
  if (is_short && !worker.row_sums.empty()) return sum_short_rows(worker, task);
  run_along(worker, task);
}

void KernelRunner::run_elements(Worker& worker, std::int64_t begin, std::int64_t end,
                                std::int64_t pace) {
  while (begin < end) {
    const std::size_t n =
        worker.interpreter.compute(begin, std::min(block_elements, end - begin), pace);
    worker.count_and_store(n);
    begin += static_cast<std::int64_t>(n);
  }
}

void KernelRunner::run_tile(Worker& worker, std::int64_t index) {
  const std::int64_t width = binding_.tiling.width;
  const Tile tile = binding_.tiling.tile_at(index);
  Panels& panels = worker.interpreter.panels();
  panels.fill(tile);
  const std::int64_t end = tile.first + tile.rows * width;
  if (panels.is_dense()) return run_elements(worker, tile.first, end, block_elements);
  for (std::int64_t first = tile.first; first < end; first += width) {
    run_elements(worker, first, first + tile.columns, width);
  }
}

void KernelRunner::sum_short_rows(Worker& worker, const Task& task) {
  const std::int64_t most = rows_a_block(cut_.length);
  for (std::int64_t result = task.first_result; result < task.end_result; result += most) {
    const std::int64_t rows = std::min(most, task.end_result - result);
    worker.interpreter.compute(result * cut_.length, rows * cut_.length, block_elements);
    for (std::size_t k = 0; k < worker.row_sums.size(); ++k) {
      write_sums(k, result, worker.row_sums[k].of(worker.interpreter, rows, cut_.length));
    }
  }
}

// A block holds part of one result's elements, or all those of several.
void KernelRunner::run_along(Worker& worker, const Task& task) {
  const std::int64_t most = rows_a_block(cut_.length);
  for (std::int64_t result = task.first_result; result < task.end_result; result += most) {
    const std::size_t rows = std::min(most, task.end_result - result);
    const auto own = [&](std::size_t k) {
      return std::span(worker.partials).subspan(k * rows, rows);
    };
    for (std::size_t k = 0; k < combiners_.size(); ++k)
      std::ranges::fill(own(k), combiners_[k].start);
    for (std::int64_t at = task.begin; at < task.end; at += block_elements) {
      const std::size_t length = std::min(block_elements, task.end - at);
      worker.interpreter.compute(result * cut_.length + at, length * rows, block_elements);
      for (RunReducer& reducer : worker.runs) {
        reducer.add(worker.interpreter, rows, length, at, worker.partials);
      }
      worker.count_and_store(length);
    }
    for (RunReducer& reducer : worker.runs) reducer.flush(worker.partials);
    for (std::size_t k = 0; k < combiners_.size(); ++k) deliver(k, result, task.segment, own(k));
  }
}

// A block holds one element of each result of the tile, or several if that is all the results.
void KernelRunner::run_across(Worker& worker, const Task& task) {
  const std::int64_t width = task.end_result - task.first_result;
  const std::int64_t depth = cut_.tiles == 1 ? block_elements / width : 1;
  for (LaneReducer& reducer : worker.lanes) reducer.start(width, depth);
  const Tiling& tiling = binding_.tiling;
  const bool transposes = tiling.height > 0 && tiling.width == cut_.results && depth == 1;
  for (std::int64_t at = task.begin, tile_end = at; at < task.end; at += depth) {
    const std::int64_t first = at * cut_.results + task.first_result;
    if (transposes && at == tile_end) {
      tile_end += std::min({tiling.rows, tiling.height - at % tiling.height, task.end - at});
      worker.interpreter.panels().fill({first, tile_end - at, width});
    }
    const std::size_t n = std::min(depth, task.end - at) * width;
    worker.interpreter.compute(first, n, depth * cut_.results);
    for (LaneReducer& reducer : worker.lanes) reducer.add(worker.interpreter, n, at);
  }
  for (std::size_t k = 0; k < combiners_.size(); ++k) {
    LaneReducer& reducer = worker.lanes[k];
    if (cut_.segments == 1 && is_plain_sum(kernel_.accumulators[k]) && !reducer.sums().empty()) {
      write_sums(k, task.first_result, reducer.sums());
    } else {
      deliver(k, task.first_result, task.segment, reducer.merge_lanes());
    }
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

void KernelRunner::write_sums(std::size_t accumulator, std::int64_t first,
                              std::span<const double> sums) const {
  const Accumulator& source = kernel_.accumulators[accumulator];
  const double divisor = source.combiner == Combiner::mean ? static_cast<double>(cut_.length) : 1;
  for (const Accumulator::Result& wanted : source.results) {
    const Type type = binding_.type(wanted.operand);
    loops_.finish_sums(binding_.operands[wanted.operand] + first * size_of(type), type, sums.data(),
                       divisor, sums.size());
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
