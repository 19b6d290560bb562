#include "backends/cpu/series/series_runner.h"

#include <algorithm>
#include <utility>

#include "backends/cpu/series/bundle.h"

namespace perch::cpu {
namespace {

// The carried values of a bundle should stay in the first-level cache, and its tiles in the second.
constexpr std::int64_t most_carried_bytes = 8 << 10;
constexpr std::int64_t least_lanes = 128;
constexpr std::int64_t tile_rounds = 64;

std::vector<Register> starts_of(const Kernel& kernel, const std::optional<Cascade>& cascade) {
  std::vector<Register> starts;
  starts.reserve(kernel.carried.size());
  for (const Carried& carried : kernel.carried) starts.push_back(carried.start);
  if (cascade) starts.insert(starts.end(), cascade->factors.begin(), cascade->factors.end());
  return starts;
}

std::vector<Register> with_stored(std::vector<Register> results, const Kernel& kernel) {
  for (const Store& store : kernel.stores) {
    if (!store.per_row) results.push_back(store.value);
  }
  return results;
}

std::vector<Register> results_of_round(const Kernel& kernel,
                                       const std::optional<Cascade>& cascade) {
  if (cascade) return {cascade->input};
  std::vector<Register> results;
  results.reserve(kernel.carried.size());
  for (const Carried& carried : kernel.carried) results.push_back(carried.next);
  return with_stored(std::move(results), kernel);
}

RoundProgram finish_of(Kernel kernel, const std::optional<Cascade>& cascade, const LoopSet& loops,
                       const Target& target) {
  if (!cascade) return {kernel, {}, loops, target};
  kernel.body[cascade->output] = {.prim = Prim::carried, .type = Type::f64};
  return {kernel, with_stored({}, kernel), loops, target};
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
        finish_(runner.finish_, runner.loops_),
        outputs_(kernel_.stores.size()) {}

  void begin_run(const HostState& host, std::span<void* const> addresses) {
    for (Part* part : {&start_, &round_, &finish_}) part->interpreter.begin_run(host, addresses);
  }

  void walk(std::int64_t first, std::int64_t count, bool across) {
    bundle_.take(first, count, across);
    row_bytes_ = bundle_.lanes() * static_cast<std::int64_t>(sizeof(Word));
    const std::size_t starts = runner_.start_.kernel.stores.size();
    states_.reserve(2 * starts * row_bytes_);
    trace_inputs(start_, 1);
    load_inputs(start_, 0, 1);
    set_inputs(start_, 0, 0);
    for (std::size_t at = 0; at < starts; ++at) start_.interpreter.set_result(at, state(at, 0));
    start_.interpreter.compute(bundle_.lanes());

    for (Part* part : {&round_, &finish_}) trace_inputs(*part, tile_rounds);
    for (std::size_t at = 0; at < outputs_.size(); ++at) {
      bundle_.trace(outputs_[at].track, kernel_.stores[at]);
      if (!kernel_.stores[at].per_row) outputs_[at].memory.reserve(tile_rounds * row_bytes_);
    }
    std::int64_t done = 0;
    for (const std::int64_t end : {bundle_.least_rounds(), bundle_.most_rounds()}) {
      for (; done < end; done = std::min(done + tile_rounds, end)) {
        walk_tile(done, std::min(tile_rounds, end - done));
      }
      store_ends(end);
    }
  }

 private:
  struct Tile {
    Bundle::Track track;
    Memory memory;

    [[nodiscard]] std::byte* at(std::int64_t element) const {
      return memory.data() + element * track.bytes;
    }
  };

  struct Part {
    Part(const RoundProgram& program, const LoopSet& loops)
        : inputs(program.inputs), interpreter(program, loops), tiles(inputs.size()) {}

    const std::vector<RoundProgram::Input>& inputs;
    RoundInterpreter interpreter;
    std::vector<Tile> tiles;  // for each input
  };

  // Before that round. Two rows take turns, but a cascade works in place.
  [[nodiscard]] std::byte* state(std::size_t carried, std::int64_t round) const {
    return states_.data() + (2 * carried + (runner_.cascade_ ? 0 : round % 2)) * row_bytes_;
  }

  void trace_inputs(Part& part, std::int64_t rows) {
    for (std::size_t at = 0; at < part.inputs.size(); ++at) {
      if (part.inputs[at].leaf.prim == Prim::carried) continue;
      bundle_.trace(part.tiles[at].track, part.inputs[at].leaf);
      part.tiles[at].memory.reserve(rows * row_bytes_);
    }
  }

  void load_inputs(const Part& part, std::int64_t done, std::int64_t rounds) {
    for (std::size_t at = 0; at < part.inputs.size(); ++at) {
      if (part.inputs[at].leaf.prim == Prim::carried) continue;
      bundle_.load(part.tiles[at].at(0), part.tiles[at].track, done, rounds);
    }
  }

  // From that element of the tiles on.
  void set_inputs(Part& part, std::int64_t round, std::int64_t element) const {
    for (std::size_t at = 0; at < part.inputs.size(); ++at) {
      const Instruction& leaf = part.inputs[at].leaf;
      part.interpreter.set_input(part.inputs[at],
                                 leaf.prim != Prim::carried ? part.tiles[at].at(element)
                                 : &part == &finish_        ? signal_.at(element)
                                                            : state(leaf.immediate, round));
    }
  }

  void set_stored(Part& part, std::size_t first_result, std::int64_t element) const {
    for (std::size_t at = 0; at < outputs_.size(); ++at) {
      if (kernel_.stores[at].per_row) continue;
      part.interpreter.set_result(first_result++, outputs_[at].at(element));
    }
  }

  void walk_tile(std::int64_t done, std::int64_t rounds) {
    for (const Part* part : {&round_, &finish_}) load_inputs(*part, done, rounds);
    runner_.cascade_ ? filter_tile(rounds) : interpret_tile(done, rounds);
    for (std::size_t at = 0; at < outputs_.size(); ++at) {
      if (kernel_.stores[at].per_row) continue;
      bundle_.store(outputs_[at].track, outputs_[at].at(0), done, rounds);
    }
  }

  void interpret_tile(std::int64_t done, std::int64_t rounds) {
    for (std::int64_t row = 0; row < rounds; ++row) {
      set_inputs(round_, done + row, row * bundle_.lanes());
      for (std::size_t at = 0; at < kernel_.carried.size(); ++at) {
        round_.interpreter.set_result(at, state(at, done + row + 1));
      }
      set_stored(round_, kernel_.carried.size(), row * bundle_.lanes());
      round_.interpreter.compute(bundle_.lanes());
    }
  }

  void filter_tile(std::int64_t rounds) {
    constexpr auto block = static_cast<std::int64_t>(block_length);
    const std::int64_t count = rounds * bundle_.lanes();
    signal_.memory.reserve(tile_rounds * row_bytes_);
    for (std::int64_t element = 0; element < count; element += block) {
      set_inputs(round_, 0, element);
      round_.interpreter.set_result(0, signal_.at(element));
      round_.interpreter.compute(std::min(block, count - element));
    }
    const auto reals = [&](std::size_t row) { return reinterpret_cast<double*>(state(row, 0)); };
    for (std::size_t at = 0; at < kernel_.carried.size(); at += 2) {
      const std::size_t first = kernel_.carried.size() + at / 2 * Cascade::factors_each;
      runner_.loops_.filter_section(reinterpret_cast<double*>(signal_.at(0)), rounds,
                                    bundle_.lanes(),
                                    {{*reals(first), *reals(first + 1), *reals(first + 2)},
                                     {*reals(first + 3), *reals(first + 4)},
                                     {reals(at), reals(at + 1)}});
    }
    for (std::int64_t element = 0; element < count; element += block) {
      set_inputs(finish_, 0, element);
      set_stored(finish_, 0, element);
      finish_.interpreter.compute(std::min(block, count - element));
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
  Part start_;
  Part round_;
  Part finish_;
  std::vector<Tile> outputs_;                        // for each store
  Tile signal_{.track = {.bytes = sizeof(double)}};  // on its way through a cascade
  Memory states_;
  std::int64_t row_bytes_ = 0;  // enough for any type
};

SeriesRunner::SeriesRunner(const Kernel& kernel, const LoopSet& loops, const Target& target)
    : kernel_(kernel),
      loops_(loops),
      cascade_(find_cascade(kernel)),
      start_(kernel, starts_of(kernel, cascade_), loops, target),
      round_(kernel, results_of_round(kernel, cascade_), loops, target),
      finish_(finish_of(kernel, cascade_, loops, target)),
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
      static_cast<double>(binding_.size(kernel_.count)) *
          (round_.routine.cost + static_cast<double>(kernel_.carried.size())));
  while (workers_.size() < slots) workers_.push_back(std::make_unique<Worker>(*this));
  for (std::size_t slot = 0; slot < slots; ++slot) workers_[slot]->begin_run(host, addresses);

  const std::int64_t share = divide_up(lanes, static_cast<std::int64_t>(slots) * group) * group;
  const std::int64_t each = std::min(share, cascade_ ? group : most_lanes(kernel_));
  // A few series side by side would leave only short runs of evenly spaced lanes.
  const bool across = kernel_.teams.across && series >= group / 2;
  scheduler.run(slots, divide_up(lanes, each), [&](std::size_t slot, std::int64_t task) {
    workers_[slot]->walk(task * each, std::min(each, lanes - task * each), across);
  });
}

}  // namespace perch::cpu
