#include "backends/cpu/kernel_runner.h"

#include <algorithm>
#include <utility>

#include "backends/cpu/raster/raster_worker.h"
#include "backends/cpu/reduce/bin_counts.h"
#include "backends/cpu/reduce/column_sums.h"
#include "backends/cpu/reduce/row_sums.h"
#include "backends/cpu/reduce/run_reducer.h"
#include "backends/cpu/run/interpreter.h"

namespace perch::cpu {
namespace {

constexpr auto block_elements = static_cast<std::int64_t>(block_length);
constexpr std::int64_t two_blocks = 2 * block_elements;  // how far ahead a sweep fetches
constexpr std::int64_t most_tiles_a_task = 16;           // of a reduction across

std::int64_t rows_a_block(std::int64_t length) {
  return std::clamp<std::int64_t>(block_elements / std::max<std::int64_t>(length, 1), 1, most_rows);
}

}  // namespace

struct alignas(cache_line) KernelRunner::Worker {
  explicit Worker(const KernelRunner& runner)
      : interpreter(runner.kernel_, runner.routine_, runner.binding_, runner.loops_),
        runs(RunReducer::for_each_set(runner.kernel_, runner.loops_)) {
    const Kernel& kernel = runner.kernel_;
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
  std::unique_ptr<RasterWorker> raster;
  std::vector<RunReducer> runs;
  std::vector<std::vector<LaneReducer>> lanes;  // for each tile of a task, and each accumulator
  std::vector<RowSums> row_sums;                // for every accumulator, or none
  std::vector<BinCounts> histograms;
  std::vector<Partial> partials;
  bool started = false;
};

KernelRunner::KernelRunner(const Kernel& kernel, const LoopSet& loops, const Target& target)
    : kernel_(kernel),
      loops_(loops),
      routine_(make_routine(kernel, loops, target)),
      binding_(kernel),
      results_(kernel, binding_, cut_, loops) {}

KernelRunner::~KernelRunner() = default;

void KernelRunner::bind(const HostState& host, std::span<void* const> addresses,
                        bool keep_in_cache) {
  binding_.pack(host, addresses);
  const bool flat = kernel_.form == Kernel::Form::flat;
  cut_ = make_partition(kernel_.form, binding_.size(kernel_.count),
                        flat ? 1 : binding_.size(kernel_.result_count));
  binding_.lay_out(cut_.across, keep_in_cache);
}

void KernelRunner::prepare_raster(const HostState& host) {
  const std::tuple basis{host.sizes_version(), binding_.overwrites, binding_.bypasses_cache};
  if (basis != raster_basis_) {
    for (const auto& worker : workers_) worker->raster.reset();
    raster_ = RasterPlan::make(kernel_, binding_, loops_);
    raster_basis_ = basis;
  }
  if (raster_) raster_->begin_run();
}

// Only sums depend on the order of the elements.
bool KernelRunner::is_tiled() const {
  return binding_.tiling.height > 0 && kernel_.accumulators.empty() && cut_.length > 0;
}

std::int64_t KernelRunner::task_count() const {
  if (raster_) return divide_up(raster_->grid().units(), units_a_task_);
  return is_tiled() ? binding_.tiling.count_tiles(cut_.length)
                    : divide_up(cut_.tiles, tiles_a_task_) * cut_.segments;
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
  prepare_raster(host);
  tiles_a_task_ = units_a_task_ = 1;
  const std::size_t slots = slots_for(scheduler, binding_.size(kernel_.count));
  // Several threads need a few tasks each, to end together.
  const std::int64_t least_tasks = slots > 1 ? 4 * static_cast<std::int64_t>(slots) : 1;
  if (raster_) units_a_task_ = divide_up(raster_->grid().units(), least_tasks);
  if (cut_.across) {
    tiles_a_task_ = std::clamp<std::int64_t>(cut_.tasks() / least_tasks, 1, most_tiles_a_task);
  }
  while (workers_.size() < slots) workers_.push_back(std::make_unique<Worker>(*this));
  for (const auto& worker : workers_) worker->started = false;
  results_.begin_run();
  scheduler.run(slots, task_count(),
                [&](std::size_t slot, std::int64_t task) { perform(*workers_[slot], task); });
  results_.merge_segments();
  merge_histograms();
}

std::int64_t KernelRunner::count_units(const HostState& host, std::span<void* const> addresses) {
  bind(host, addresses, false);
  if (cut_.length == 0) return 0;
  if (const Grid grid = find_grid(kernel_, binding_); grid.rows > 0) return grid.units();
  if (kernel_.form == Kernel::Form::flat) return kernel_.reduces() || is_tiled() ? 0 : cut_.length;
  // Each result must be added up just as it is in a whole run.
  return cut_.segments == 1 && (!cut_.across || cut_.tiles > 1) ? cut_.results : 0;
}

void KernelRunner::run_units(const HostState& host, std::span<void* const> addresses,
                             std::int64_t begin, std::int64_t end, bool keep_in_cache) {
  bind(host, addresses, keep_in_cache);
  if (workers_.empty()) workers_.push_back(std::make_unique<Worker>(*this));
  Worker& worker = *workers_.front();
  const bool is_first = std::exchange(is_new_run_, false);
  if (is_first) prepare_raster(host);
  if (is_first || !raster_ || raster_->grid().folded != 0) start(worker, false);
  if (raster_) {
    run_raster(worker, begin, end);
  } else if (kernel_.form == Kernel::Form::flat) {
    const Grid grid = find_grid(kernel_, binding_);
    const std::int64_t unit = grid.rows > 0 ? cut_.length / grid.units() : 1;
    run_elements(worker, begin * unit, end * unit, two_blocks);
  } else {
    for (std::int64_t first = begin; first < end; first += cut_.tile) {
      run_task(worker, {first, std::min(first + cut_.tile, end), 0, 0, cut_.length});
    }
  }
  if (binding_.bypasses_cache) loops_.flush_uncached();
}

void KernelRunner::start(Worker& worker, bool operands_are_whole) {
  worker.started = true;
  if (raster_) {
    if (!worker.raster) worker.raster = std::make_unique<RasterWorker>(*raster_);
    worker.raster->begin_run();
    if (raster_->grid().folded == 0) return;
  }
  worker.interpreter.begin_run(cut_.across ? kernel_.accumulators.size() : worker.runs.size(),
                               operands_are_whole);
  for (BinCounts& counts : worker.histograms) counts.clear();
}

void KernelRunner::perform(Worker& worker, std::int64_t index) {
  if (!worker.started && cut_.length > 0) start(worker, true);
  if (raster_) {
    const std::int64_t first = index * units_a_task_;
    run_raster(worker, first, std::min(first + units_a_task_, raster_->grid().units()));
  } else if (is_tiled()) {
    run_tile(worker, index);
  } else {
    const std::int64_t results = tiles_a_task_ * cut_.tile;
    const std::int64_t first = index / cut_.segments * results;
    const std::int64_t segment = index % cut_.segments;
    const std::int64_t begin = segment * cut_.segment;
    run_task(worker, {first, std::min(first + results, cut_.results), segment, begin,
                      std::min(begin + cut_.segment, cut_.length)});
  }
  if (binding_.bypasses_cache) loops_.flush_uncached();
}

void KernelRunner::run_task(Worker& worker, const Task& task) {
  if (kernel_.accumulators.empty()) return run_elements(worker, task.begin, task.end, two_blocks);
  if (cut_.across && cut_.length > 0) return run_across(worker, task);
  const bool is_short = cut_.length > 0 && cut_.length <= block_elements;
  if (is_short && !worker.row_sums.empty()) return sum_short_rows(worker, task);
  run_along(worker, task);
}

void KernelRunner::run_elements(Worker& worker, std::int64_t begin, std::int64_t end,
                                std::int64_t ahead) {
  while (begin < end) {
    const std::size_t n =
        worker.interpreter.compute(begin, std::min(block_elements, end - begin), ahead);
    worker.count_and_store(n);
    begin += static_cast<std::int64_t>(n);
  }
}

// The interpreter takes what lies outside the whole rows of a folded grid.
void KernelRunner::run_raster(Worker& worker, std::int64_t begin, std::int64_t end) {
  const Grid& grid = raster_->grid();
  if (grid.folded == 0) return worker.raster->run(begin, end);
  while (begin < end) {
    const std::int64_t stop = std::min(end, (begin / grid.folded + 1) * grid.folded);
    const std::int64_t first = grid.rows_before(begin);
    const std::int64_t last = grid.rows_before(std::max(begin, stop - grid.pixels + 1));
    if (first < last) {
      run_elements(worker, begin, grid.first_of(first), two_blocks);
      worker.raster->run(first, last);
      begin = grid.first_of(last - 1) + grid.pixels;
    }
    run_elements(worker, std::exchange(begin, stop), stop, two_blocks);
  }
}

void KernelRunner::run_tile(Worker& worker, std::int64_t index) {
  const std::int64_t width = binding_.tiling.width;
  const Tile tile = binding_.tiling.tile_at(index);
  Panels& panels = worker.interpreter.panels();
  panels.fill(tile);
  const std::int64_t end = tile.first + tile.rows * width;
  if (panels.is_dense()) return run_elements(worker, tile.first, end, two_blocks);
  for (std::int64_t first = tile.first; first < end; first += width) {
    run_elements(worker, first, first + tile.columns, 2 * width);
  }
}

void KernelRunner::sum_short_rows(Worker& worker, const Task& task) {
  const std::int64_t most = rows_a_block(cut_.length);
  for (std::int64_t result = task.first_result; result < task.end_result; result += most) {
    const std::int64_t rows = std::min(most, task.end_result - result);
    worker.interpreter.compute(result * cut_.length, rows * cut_.length, two_blocks);
    for (std::size_t k = 0; k < worker.row_sums.size(); ++k) {
      results_.write_sums(k, result, worker.row_sums[k].of(worker.interpreter, rows, cut_.length));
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
    for (std::size_t k = 0; k < kernel_.accumulators.size(); ++k)
      std::ranges::fill(own(k), results_.start_of(k));
    for (std::int64_t at = task.begin; at < task.end; at += block_elements) {
      const std::size_t length = std::min(block_elements, task.end - at);
      worker.interpreter.compute(result * cut_.length + at, length * rows, two_blocks);
      for (RunReducer& reducer : worker.runs) {
        reducer.add(worker.interpreter, rows, length, at, worker.partials);
      }
      worker.count_and_store(length);
    }
    for (RunReducer& reducer : worker.runs) reducer.flush(worker.partials);
    for (std::size_t k = 0; k < kernel_.accumulators.size(); ++k)
      results_.deliver(k, result, task.segment, own(k));
  }
}

// A block holds one element of each result of a tile, or several if that is all the results. The
// task's tiles take turns at a row or a few, so that memory is read in long runs.
void KernelRunner::run_across(Worker& worker, const Task& task) {
  const std::int64_t depth = cut_.tiles == 1 ? block_elements / cut_.results : 1;
  const std::int64_t tiles = divide_up(task.end_result - task.first_result, cut_.tile);
  const auto first_of = [&](std::int64_t tile) {
    return std::min(task.first_result + tile * cut_.tile, task.end_result);
  };
  while (std::ssize(worker.lanes) < tiles) {
    std::vector<LaneReducer>& reducers = worker.lanes.emplace_back();
    for (const Accumulator& each : kernel_.accumulators) reducers.emplace_back(each, loops_);
  }
  const Tiling& tiling = binding_.tiling;
  const bool transposes = tiling.height > 0 && tiling.width == cut_.results && depth == 1;
  const std::optional<ColumnSums> summed =
      transposes ? std::nullopt : ColumnSums::find(kernel_, binding_, cut_);
  const std::int64_t lead = std::min<std::int64_t>(tiles, 2);  // in tiles, of what is fetched ahead
  for (std::int64_t top = task.begin; top < task.end;) {
    const std::int64_t turn = transposes
                                  ? std::min(tiling.rows, tiling.height - top % tiling.height)
                              : summed || cut_.tiles == 1 ? rows_a_turn * depth
                                                          : 1;
    const std::int64_t bottom = std::min(top + turn, task.end);
    for (std::int64_t tile = 0; tile < tiles; ++tile) {
      const std::int64_t first = first_of(tile);
      const std::int64_t width = first_of(tile + 1) - first;
      const bool goes_down = tile + lead >= tiles && bottom < task.end;
      const std::int64_t ahead = cut_.tiles == 1 ? 2 * depth * width
                                 : goes_down     ? turn * cut_.results + (lead - tiles) * cut_.tile
                                                 : lead * cut_.tile;
      if (transposes)
        worker.interpreter.panels().fill({top * cut_.results + first, bottom - top, width});
      if (top == task.begin) {
        for (LaneReducer& reducer : worker.lanes[tile]) reducer.start(width, depth);
      }
      if (summed) {
        summed->add({top * cut_.results + first, bottom - top, width}, worker.lanes[tile].front());
      }
      for (std::int64_t at = top; at < bottom && !summed; at += depth) {
        const std::size_t n = std::min(depth, bottom - at) * width;
        worker.interpreter.compute(at * cut_.results + first, n, ahead);
        for (LaneReducer& reducer : worker.lanes[tile]) reducer.add(worker.interpreter, n, at);
      }
      if (bottom == task.end) results_.deliver_lanes(worker.lanes[tile], first, task.segment);
    }
    top = bottom;
  }
}

void KernelRunner::merge_histograms() {
  for (std::size_t k = 0; k < kernel_.histograms.size(); ++k) {
    const Histogram& histogram = kernel_.histograms[k];
    auto* totals = reinterpret_cast<std::uint64_t*>(binding_.operands[histogram.operand]);
    std::fill_n(totals, histogram.bins, 0);
    for (const auto& worker : workers_) {
      if (worker->started) worker->histograms[k].add_to(totals);
    }
  }
}

}  // namespace perch::cpu
