#include "backends/cpu/series/series_runner.h"

#include <algorithm>

#include "backends/cpu/series/bundle.h"

namespace perch::cpu {
namespace {

// The carried values of a bundle should stay in the first-level cache, and its tiles in the second.
constexpr std::int64_t most_carried_bytes = 8 << 10;
constexpr std::int64_t least_lanes = 128;
constexpr std::int64_t tile_rounds = 64;

std::vector<Register> starts_of(const Kernel& kernel) {
  std::vector<Register> starts;
  starts.reserve(kernel.carried.size());
  for (const Carried& carried : kernel.carried) starts.push_back(carried.start);
  return starts;
}

std::vector<Register> results_of_round(const Kernel& kernel) {
  std::vector<Register> results;
  results.reserve(kernel.carried.size() + kernel.stores.size());
  for (const Carried& carried : kernel.carried) results.push_back(carried.next);
  for (const Store& store : kernel.stores) {
    if (!store.per_row) results.push_back(store.value);
  }
  return results;
}

std::int64_t most_lanes(const Kernel& kernel) {
  std::int64_t bytes = 0;
  for (const Carried& carried : kernel.carried) {
    bytes += static_cast<std::int64_t>(size_of(kernel.body[carried.next].type));
  }
  std::int64_t lanes = block_length;
  while (lanes > least_lanes && lanes * bytes > most_carried_bytes) lanes /= 2;
  return lanes;
}

}  // namespace

class alignas(cache_line) SeriesRunner::Worker {
 public:
  explicit Worker(const SeriesRunner& runner)
      : runner_(runner),
        kernel_(runner.kernel_),
        bundle_(kernel_, runner.binding_, runner.loops_),
        start_(runner.start_, runner.loops_),
        round_(runner.round_, runner.loops_),
        inputs_(std::max(runner.start_.inputs.size(), runner.round_.inputs.size())),
        outputs_(kernel_.stores.size()) {}

  void begin_run(const HostState& host, std::span<void* const> addresses) {
    start_.begin_run(host, addresses);
    round_.begin_run(host, addresses);
  }

  void walk(std::int64_t first, std::int64_t count, bool across) {
    bundle_.take(first, count, across);
    row_bytes_ = bundle_.lanes() * static_cast<std::int64_t>(sizeof(Word));
    states_.reserve(2 * kernel_.carried.size() * row_bytes_);
    trace_inputs(runner_.start_, 1);
    load_inputs(runner_.start_, 0, 1);
    set_inputs(runner_.start_, start_, 0, 0);
    for (std::size_t at = 0; at < kernel_.carried.size(); ++at) start_.set_result(at, state(at, 0));
    start_.compute(bundle_.lanes());

    trace_inputs(runner_.round_, tile_rounds);
    for (std::size_t at = 0; at < outputs_.size(); ++at) {
      bundle_.trace(outputs_[at].track, kernel_.stores[at]);
      if (!kernel_.stores[at].per_row) outputs_[at].memory.reserve(tile_rounds * row_bytes_);
    }
    for (std::int64_t done = 0; done < bundle_.most_rounds(); done += tile_rounds) {
      walk_tile(done, std::min(tile_rounds, bundle_.most_rounds() - done));
    }
  }

 private:
  struct Tile {
    Bundle::Track track;
    Memory memory;
  };

  // Before that round. Two rows take turns.
  [[nodiscard]] std::byte* state(std::size_t carried, std::int64_t round) const {
    return states_.data() + (2 * carried + round % 2) * row_bytes_;
  }
  [[nodiscard]] std::byte* row_of(const Tile& tile, std::int64_t row) const {
    return tile.memory.data() + row * bundle_.lanes() * tile.track.bytes;
  }

  void trace_inputs(const RoundProgram& program, std::int64_t rows) {
    for (std::size_t at = 0; at < program.inputs.size(); ++at) {
      if (program.inputs[at].leaf.prim == Prim::carried) continue;
      bundle_.trace(inputs_[at].track, program.inputs[at].leaf);
      inputs_[at].memory.reserve(rows * row_bytes_);
    }
  }

  void load_inputs(const RoundProgram& program, std::int64_t done, std::int64_t rounds) {
    for (std::size_t at = 0; at < program.inputs.size(); ++at) {
      if (program.inputs[at].leaf.prim == Prim::carried) continue;
      bundle_.load(inputs_[at].memory.data(), inputs_[at].track, done, rounds);
    }
  }

  void set_inputs(const RoundProgram& program, RoundInterpreter& interpreter, std::int64_t round,
                  std::int64_t row) const {
    for (std::size_t at = 0; at < program.inputs.size(); ++at) {
      const RoundProgram::Input& input = program.inputs[at];
      interpreter.set_input(input, input.leaf.prim == Prim::carried
                                       ? state(input.leaf.immediate, round)
                                       : row_of(inputs_[at], row));
    }
  }

  void walk_tile(std::int64_t done, std::int64_t rounds) {
    load_inputs(runner_.round_, done, rounds);
    for (std::int64_t row = 0; row < rounds; ++row) {
      const std::int64_t after = done + row + 1;
      set_inputs(runner_.round_, round_, after - 1, row);
      std::size_t result = 0;
      for (; result < kernel_.carried.size(); ++result) {
        round_.set_result(result, state(result, after));
      }
      for (std::size_t at = 0; at < outputs_.size(); ++at) {
        if (!kernel_.stores[at].per_row) round_.set_result(result++, row_of(outputs_[at], row));
      }
      round_.compute(bundle_.lanes());
      if (after == bundle_.least_rounds() || after == bundle_.most_rounds()) store_ends(after);
    }
    for (std::size_t at = 0; at < outputs_.size(); ++at) {
      if (kernel_.stores[at].per_row) continue;
      bundle_.store(outputs_[at].track, outputs_[at].memory.data(), done, rounds);
    }
  }

  void store_ends(std::int64_t rounds) const {
    for (std::size_t at = 0; at < outputs_.size(); ++at) {
      const Store& store = kernel_.stores[at];
      if (!store.per_row) continue;
      bundle_.store_ends(outputs_[at].track, state(kernel_.body[store.value].immediate, rounds),
                         rounds);
    }
  }

  const SeriesRunner& runner_;
  const Kernel& kernel_;
  Bundle bundle_;
  RoundInterpreter start_;
  RoundInterpreter round_;
  std::vector<Tile> inputs_;   // of the program that is being run
  std::vector<Tile> outputs_;  // for each store
  Memory states_;
  std::int64_t row_bytes_ = 0;  // enough for any type
};

SeriesRunner::SeriesRunner(const Kernel& kernel, const LoopSet& loops, const Target& target)
    : kernel_(kernel),
      loops_(loops),
      start_(kernel, starts_of(kernel), loops, target),
      round_(kernel, results_of_round(kernel), loops, target),
      binding_(kernel) {}

SeriesRunner::~SeriesRunner() = default;

void SeriesRunner::run(const HostState& host, std::span<void* const> addresses,
                       Scheduler& scheduler) {
  binding_.pack(host, addresses);
  const std::int64_t series = binding_.size(kernel_.result_count);
  const std::int64_t lanes = series * binding_.size(kernel_.grid.at(GridSize::splits));
  if (lanes == 0) return;
  constexpr auto group = static_cast<std::int64_t>(group_length);
  const std::size_t slots = scheduler.threads_for(
      divide_up(lanes, group),
      static_cast<double>(binding_.size(kernel_.count)) * round_.routine.cost);
  while (workers_.size() < slots) workers_.push_back(std::make_unique<Worker>(*this));
  for (std::size_t slot = 0; slot < slots; ++slot) workers_[slot]->begin_run(host, addresses);

  const std::int64_t share = divide_up(lanes, static_cast<std::int64_t>(slots) * group) * group;
  const std::int64_t each = std::min(share, most_lanes(kernel_));
  // A few series side by side would leave only short runs of evenly spaced lanes.
  const bool across = kernel_.teams.across && series >= group / 2;
  scheduler.run(slots, divide_up(lanes, each), [&](std::size_t slot, std::int64_t task) {
    workers_[slot]->walk(task * each, std::min(each, lanes - task * each), across);
  });
}

}  // namespace perch::cpu
