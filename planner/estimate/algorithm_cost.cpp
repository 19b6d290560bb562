// The methods and their sizes are those of backends/cuda/export/prelude, and of CUB.
#include "planner/estimate/algorithm_cost.h"

#include <algorithm>
#include <cmath>

#include "planner/cost/cost_model.h"
#include "planner/estimate/launch_time.h"
#include "planner/plan/costs.h"

namespace perch::estimate {
namespace {

struct KeyRows {
  double rows = 1;
  double length = 0;
  double key_bytes = 4;
  double results = 0;  // of each row

  [[nodiscard]] double count() const { return rows * length; }
  [[nodiscard]] double bytes() const { return count() * key_bytes; }
  [[nodiscard]] double words() const { return key_bytes > 4 ? 2 : 1; }
};

// Adds up the launches of one step.
struct LaunchSum {
  void add(const Demand& demand, double times = 1) {
    cost.microseconds += times * launch_microseconds(demand, target);
    cost.bytes += times * demand.traffic.total();
    cost.launches += times;
  }

  const Target& target;
  StepCost cost{.launches = 0};
};

// A launch that does little to each element.
Demand plain_pass(Traffic traffic) {
  constexpr double block_bytes = 16384;
  return {.traffic = traffic, .blocks = std::ceil(traffic.total() / block_bytes)};
}

constexpr double bitonic_tile = 4096;

void add_bitonic_sort(LaunchSum& sum, const KeyRows& keys) {
  constexpr double held_bits = 4;  // a thread has 16 keys
  const double bits = std::ceil(std::log2(keys.length));
  const double blocks = std::ceil(keys.rows * std::exp2(bits) / bitonic_tile);
  const double far_bits = std::max(bits - held_bits, 0.0);
  const double far_steps = far_bits * (far_bits + 1) / 2;
  const double near_steps = bits * (bits + 1) / 2 - far_steps;
  const double to_place = keys.length == std::exp2(bits) ? 12 : 32;  // padding has no fixed places
  const Instructions key = (near_steps * keys.words() + to_place) * integer_instruction +
                           far_steps * (move_instruction + 2 * integer_instruction) +
                           6 * move_instruction;
  sum.add({.traffic = {keys.bytes(), keys.bytes()},
           .instructions = blocks * bitonic_tile * keys.words() * key,
           .blocks = blocks,
           .shared_bytes = bitonic_tile * keys.key_bytes});
}

// To rank one key by a digit, and move it through shared memory: from CUB's time on an H200.
constexpr Instructions ranking{.issued = 110, .integer = 66, .moves = 12};

// Each row by itself: one pass counts every digit, and one pass for each byte moves the keys.
void add_sweeping_sort(LaunchSum& sum, const KeyRows& keys) {
  constexpr double tile_bytes = 32768;
  constexpr double tile_counter_bytes = 1024;
  const double bytes = keys.length * keys.key_bytes;
  const double tiles = std::ceil(bytes / tile_bytes);
  sum.add(plain_pass({bytes, 0}), keys.rows);
  sum.add(plain_pass({0, tiles * tile_counter_bytes}), keys.rows * (keys.key_bytes + 2));
  sum.add({.traffic = {bytes, bytes},
           .instructions = keys.length * ranking,
           .blocks = tiles,
           .shared_bytes = tile_bytes,
           .waits = 3},
          keys.rows * keys.key_bytes);
  sum.cost.workspace_bytes += bytes + tiles * tile_counter_bytes;
}

// A block takes a row, and reads it twice for each digit.
void add_segmented_sort(LaunchSum& sum, const KeyRows& keys) {
  constexpr double digit_bits = 6;
  sum.add({.traffic = {2 * keys.bytes(), keys.bytes()},
           .instructions = keys.count() * ranking,
           .blocks = keys.rows,
           .waits = 2 * std::ceil(keys.length / bitonic_tile)},
          std::ceil(8 * keys.key_bytes / digit_bits));
  sum.cost.workspace_bytes += keys.bytes();
}

void add_sort(LaunchSum& sum, const KeyRows& keys, Type type) {
  constexpr double longest_for_each_row = 10000;
  if (keys.length <= bitonic_tile) return add_bitonic_sort(sum, keys);
  if (is_float(type) || is_signed_integer(type)) {  // to unsigned keys and back
    sum.add(plain_pass({keys.bytes(), keys.bytes()}), 2);
    sum.cost.workspace_bytes += keys.bytes();
  }
  if (keys.rows == 1 || keys.length / keys.rows > longest_for_each_row)
    return add_sweeping_sort(sum, keys);
  add_segmented_sort(sum, keys);
}

// A block reads its row for each digit, and once more. One search serves two neighbouring ranks.
void add_select(LaunchSum& sum, const KeyRows& keys) {
  constexpr double threads = 512;
  constexpr double digit_bits = 11;
  constexpr double loads_at_once = 4;
  constexpr Instructions block_scan{.issued = 160, .integer = 80, .moves = 30};
  const Costs& costs = *sum.target.costs;
  // The first digit of a float is mostly its exponent, which tells few keys apart.
  const double digits = std::min(std::ceil(8 * keys.key_bytes / digit_bits),
                                 1 + std::ceil(std::log2(keys.length) / digit_bits));
  const double passes = (digits + 1) * std::ceil(keys.results / 2);
  const double in_flight = std::min(keys.rows, 2 * costs.multiprocessors);
  const bool is_cached = in_flight * keys.length * keys.key_bytes < costs.l2_bytes / 2;
  const Instructions key = 2 * move_instruction + 8 * keys.words() * integer_instruction;
  sum.add({.traffic = {keys.bytes() * (is_cached ? 1 : passes), 0},
           .instructions = passes * (keys.count() * key + keys.rows * threads * block_scan),
           .blocks = keys.rows,
           .threads = threads,
           .in_step = true,
           .waits = passes * std::ceil(keys.length / threads / loads_at_once)});
}

// A warp reads a piece of a row, and inserts the few keys that may be among the largest.
void add_top(LaunchSum& sum, KeyRows keys) {
  constexpr double busy_warps = 8192;
  constexpr double piece_unit = 4096;
  constexpr double threads = 128;
  constexpr double bytes_at_once = 4096;
  constexpr double leader_bytes = 16;
  constexpr Instructions insertion{.issued = 40, .integer = 24, .moves = 6};
  const Instructions key = 2 * move_instruction + 12 * keys.words() * integer_instruction;
  for (double pieces = 2; pieces > 1; keys.length = pieces * keys.results) {
    const double piece =
        piece_unit * std::ceil(keys.length / piece_unit / std::ceil(busy_warps / keys.rows));
    pieces = std::ceil(keys.length / piece);
    const double warps = keys.rows * pieces;
    const double rounds = std::ceil(keys.length / pieces * keys.key_bytes / bytes_at_once);
    const double insertions = keys.results * (2 + std::log(rounds));
    sum.add({.traffic = {keys.bytes(), warps * keys.results * sizeof(std::int64_t)},
             .instructions = keys.count() * key + warps * warp_threads * insertions * insertion,
             .blocks = std::ceil(warps * warp_threads / threads),
             .threads = threads,
             .waits = rounds});
    if (pieces > 1) sum.cost.workspace_bytes += warps * keys.results * leader_bytes;
  }
}

// Every element is taken to be kept. The host then waits for the length.
void add_compress(LaunchSum& sum, const KeyRows& keys, Traffic traffic) {
  Demand demand = plain_pass(traffic);
  demand.instructions = keys.count() * (4 * move_instruction + 20 * integer_instruction);
  sum.add(demand);
  sum.add(plain_pass({0, 1}), 2);
  sum.cost.microseconds += 2 * sum.target.costs->launch;
}

StepCost cost_on_cpu(const Target& target, Algorithm::Kind kind, const KeyRows& keys,
                     double bytes) {
  constexpr double additions_to_compare = 4;
  const double rounds = kind == Algorithm::Kind::sort ? std::log2(keys.length) : 1;
  const planner::Work work{
      .count = keys.count(), .bytes = bytes, .operations = additions_to_compare * rounds};
  return {planner::predict(work, {}, target), bytes};
}

}  // namespace

StepCost algorithm_cost(const Plan& plan, const Step& step) {
  Traffic traffic;
  for (const BufferId id : step.reads) traffic.read += bytes_of(plan, plan.buffers[id]);
  for (const BufferId id : step.writes) traffic.written += bytes_of(plan, plan.buffers[id]);
  LaunchSum sum{plan.target};
  const Algorithm& algorithm = plan.algorithms[step.index];
  if (algorithm.native || algorithm.row_length == no_size) {
    sum.add(plain_pass(traffic));
    return sum.cost;
  }

  const Type type = plan.buffers[algorithm.source].type;
  KeyRows keys{algorithm.rows == no_size ? 1 : size_at(plan, algorithm.rows),
               size_at(plan, algorithm.row_length), static_cast<double>(size_of(type))};
  if (keys.count() == 0) return sum.cost;
  keys.results = size_at(plan, plan.buffers[algorithm.result].count) / keys.rows;
  if (!plan.target.is_gpu) return cost_on_cpu(plan.target, algorithm.kind, keys, traffic.total());
  switch (algorithm.kind) {
    case Algorithm::Kind::sort: add_sort(sum, keys, type); break;
    case Algorithm::Kind::select: add_select(sum, keys); break;
    case Algorithm::Kind::top: add_top(sum, keys); break;
    case Algorithm::Kind::compress: add_compress(sum, keys, traffic); break;
    default: sum.add(plain_pass(traffic));
  }
  return sum.cost;
}

}  // namespace perch::estimate
