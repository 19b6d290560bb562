#include "planner/cost/cost_model.h"

#include <algorithm>
#include <cmath>

#include "planner/plan/costs.h"

namespace perch::planner {
namespace {

constexpr double kilobyte = 1024;
constexpr double bank_row_bytes = 128;  // also a line of L1
constexpr double cold_line_bytes = 64;
constexpr double sector_bytes = 32;

// A table that is as long as some axis of the data is taken to be this large.
constexpr std::int64_t unknown_table_bytes = 16384;

std::int64_t table_bytes(const PlacedValue& value) {
  return value.bytes < 0 ? unknown_table_bytes : value.bytes;
}

// The expected number of different ones among `draws` random picks from `choices`.
double distinct_picks(double choices, double draws) {
  return choices <= 1 ? 1 : choices * (1 - std::pow(1 - 1 / choices, draws));
}

// The turns that a warp's random reads take at the busiest of the 32 banks: one for a table of a
// single row, and about 3.5 for a long one.
double bank_turns(const PlacedValue& value) {
  const double rows = std::max(static_cast<double>(table_bytes(value)) / bank_row_bytes, 1.0);
  return (3.5 - 2.5 / rows) * (value.element_bytes > 4 ? 1.7 : 1);
}

double miss_rate(std::int64_t footprint, double cache_bytes) {
  const auto bytes = static_cast<double>(footprint);
  return bytes <= cache_bytes ? 0 : 1 - cache_bytes / bytes;
}

void add_scattered_reads(Usage& usage, const PlacedValue& value, Placement placement,
                         const Target& target) {
  const Costs& costs = *target.costs;
  const std::int64_t bytes = table_bytes(value);
  const double addresses = addresses_per_read(value, target);
  // Neighbouring entries share their sectors and lines.
  const double spread = value.pattern == Pattern::sequential
                            ? static_cast<double>(value.element_bytes) / sector_bytes
                            : 1;
  if (placement == Placement::shared) {
    usage.load_cycles = value.reads * bank_turns(value) * costs.shared_bank;
  } else if (placement == Placement::global) {
    const double lines = distinct_picks(static_cast<double>(bytes) / bank_row_bytes, costs.warp);
    // Measured: entries narrower than a word cost more through L1 than through shared memory.
    const double narrow = value.element_bytes < 4 ? 1.25 : 1;
    usage.load_cycles = value.reads * std::max(bank_turns(value) * costs.global_bank * narrow,
                                               lines * spread * costs.global_line);
    usage.global_requests = value.reads * addresses * spread;
    usage.global_footprint = bytes;
  } else {
    usage.constant_cycles = value.reads * addresses * costs.constant_address;
    usage.constant_requests = value.reads * addresses * spread;
    usage.constant_footprint = bytes;
  }
}

void add_broadcast_reads(Usage& usage, const PlacedValue& value, Placement placement,
                         const Work& work, const Target& target) {
  const Costs& costs = *target.costs;
  const bool in_bank = is_packed(placement);
  double cycles = costs.constant_broadcast;
  if (!in_bank) {
    cycles = placement == Placement::shared ? costs.shared_broadcast : costs.global_broadcast;
  }
  // Unless the index follows the element, one load serves a whole vector.
  if (value.pattern != Pattern::warp_uniform) cycles /= choose_launch(work, 0, target).vector_width;
  const bool swept = value.pattern == Pattern::swept;
  if (value.pattern == Pattern::uniform || (swept && value.reads <= costs.short_loop_rounds)) {
    // A short sweep is unrolled, and an instruction names a constant operand for nothing.
    if (!in_bank) usage.issue_cycles = value.reads * cycles;
    return;
  }
  (in_bank ? usage.constant_cycles : usage.load_cycles) = value.reads * cycles;
  if (!swept || placement == Placement::shared) return;
  const double swept_bytes = std::min(static_cast<double>(table_bytes(value)),
                                      value.reads * static_cast<double>(value.element_bytes));
  usage.wait_cycles =
      swept_bytes / cold_line_bytes * (in_bank ? costs.constant_cold : costs.global_cold);
}

double copy_microseconds(std::int64_t bytes, const Costs& costs) {
  return costs.upload + static_cast<double>(bytes) / kilobyte * costs.upload_kilobyte;
}

double block_microseconds(const Usage& usage, const Target& target) {
  const Costs& costs = *target.costs;
  const std::int64_t spilled = spilled_bytes(usage, target.limits);
  const auto args_bytes = static_cast<double>(usage.field_bytes - spilled + usage.args_bytes);
  // The block is uploaded whole when any part of it has changed.
  Changes changes = usage.constant_rarely > 0 ? Changes::rarely : Changes::never;
  if (usage.constant_often > 0 || spilled > 0) changes = Changes::often;
  return args_bytes / kilobyte * costs.args_kilobyte +
         change_rate(changes, target) * copy_microseconds(usage.constant_bytes + spilled, costs);
}

}  // namespace

void Usage::add(const Usage& other, int times) {
  for (const auto member :
       {&Usage::field_bytes, &Usage::args_bytes, &Usage::constant_bytes, &Usage::shared_bytes,
        &Usage::constant_often, &Usage::constant_rarely, &Usage::global_values,
        &Usage::constant_footprint, &Usage::global_footprint}) {
    this->*member += times * other.*member;
  }
  for (const auto member : {&Usage::issue_cycles, &Usage::constant_cycles, &Usage::load_cycles,
                            &Usage::constant_requests, &Usage::global_requests, &Usage::wait_cycles,
                            &Usage::microseconds}) {
    this->*member += times * other.*member;
  }
}

PlacedValue placed_value(const Operand& operand, const Buffer& buffer) {
  return {.bytes = buffer.fixed_bytes,
          .element_bytes = static_cast<std::int64_t>(size_of(buffer.type)),
          .pattern = operand.pattern,
          .reads = operand.reads,
          .changes = buffer.changes,
          .on_host = buffer.on_host()};
}

double overlapped(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += time * time * time * time;
  return std::sqrt(std::sqrt(sum));
}

double constant_cycles(const Usage& usage, const Costs& costs) {
  // Measured times follow the square of this rate.
  const double missed = miss_rate(usage.constant_footprint, costs.constant_cache_bytes);
  return usage.constant_cycles + usage.constant_requests * costs.constant_miss * missed * missed;
}

double load_cycles(const Usage& usage, double l1_bytes, const Costs& costs) {
  return usage.load_cycles +
         usage.global_requests *
             (costs.l1_miss * miss_rate(usage.global_footprint, l1_bytes) +
              costs.l2_miss * miss_rate(usage.global_footprint, costs.l2_bytes));
}

double upload_microseconds(const Usage& usage, const Target& target) {
  return block_microseconds(usage, target) + usage.microseconds;
}

double change_rate(Changes changes, const Target& target) {
  if (changes == Changes::never) return 0;
  return changes == Changes::often ? 1 : target.costs->rarely;
}

double addresses_per_read(const PlacedValue& value, const Target& target) {
  if (value.pattern < Pattern::sequential) return 1;
  const double entries =
      static_cast<double>(table_bytes(value)) / static_cast<double>(value.element_bytes);
  return value.pattern == Pattern::sequential ? std::clamp(entries, 1.0, target.costs->warp)
                                              : distinct_picks(entries, target.costs->warp);
}

std::int64_t args_room(const Limits& limits) {
  return limits.args_bytes / field_bytes * field_bytes;
}

std::int64_t spilled_bytes(const Usage& usage, const Limits& limits) {
  return std::max<std::int64_t>(usage.field_bytes - args_room(limits), 0);
}

Usage usage_of(const PlacedValue& value, Placement placement, const Work& work,
               const Target& target) {
  Usage usage;
  const std::int64_t bytes = table_bytes(value);
  if (placement == Placement::args) {
    usage.args_bytes = bytes;
  } else if (placement == Placement::constant) {
    usage.constant_bytes = bytes;
    usage.constant_often = value.changes == Changes::often ? 1 : 0;
    usage.constant_rarely = value.changes == Changes::rarely ? 1 : 0;
  } else {
    usage.field_bytes = field_bytes;
    usage.global_values = 1;
    if (placement == Placement::shared) usage.shared_bytes = round_up(bytes, staging_unit);
    if (value.on_host) {
      usage.microseconds =
          change_rate(value.changes, target) * copy_microseconds(bytes, *target.costs);
    }
    if (placement == Placement::shared) usage.microseconds += target.costs->barrier;
  }
  if (value.pattern >= Pattern::sequential) {
    add_scattered_reads(usage, value, placement, target);
  } else {
    add_broadcast_reads(usage, value, placement, work, target);
  }
  return usage;
}

double predict(const Work& work, const Usage& usage, const Target& target) {
  const Costs& costs = *target.costs;
  const Limits& limits = target.limits;
  const Launch launch = choose_launch(work, usage.shared_bytes, target);

  // The share of the busiest SM.
  const auto tile = static_cast<double>(launch.tile_length());
  double blocks = std::ceil(std::max(work.count, 1.0) / tile / costs.multiprocessors);
  const double warps = std::min(blocks * tile, work.count) / costs.warp;
  if (launch.is_persistent()) blocks = std::min<double>(blocks, launch.blocks_per_sm);
  const std::int64_t block_bytes = usage.shared_bytes + work.static_shared_bytes;
  const double resident =
      std::min(blocks, static_cast<double>(resident_blocks(launch.threads, block_bytes, limits)));
  const double carved = std::min(resident * static_cast<double>(block_bytes), costs.l1_bytes);

  // Loads in flight need both threads and what shared memory leaves of L1.
  const double full = carved / std::max(costs.l1_bytes, 1.0);
  double memory = work.bytes / (costs.gigabytes_per_second * 1e3) *
                  (1 + costs.crowding * full * full * full * full);
  if (launch.is_persistent()) memory *= 1 + costs.persistent;
  const double wanted = std::min(blocks, costs.reduce_blocks);
  if (work.accumulates && resident < wanted) memory *= std::sqrt(wanted / resident);

  const double issue =
      work.operations * costs.kept * costs.warp / costs.additions_per_cycle + usage.issue_cycles;
  const double constant = constant_cycles(usage, costs);
  const double loads = load_cycles(usage, costs.l1_bytes - carved, costs);
  const double per_cycle = warps / costs.megahertz;

  const double block_cycles =
      static_cast<double>(usage.shared_bytes) / kilobyte * costs.stage_kilobyte +
      static_cast<double>(usage.field_bytes + usage.args_bytes) * costs.block_argument;
  const double running =
      (usage.global_values > 0 ? costs.first_load : 0) +
      (usage.wait_cycles + blocks * block_cycles) / costs.megahertz +
      overlapped({memory, issue * per_cycle, constant * per_cycle, loads * per_cycle});
  const bool keeps_values = usage.global_values > 0 || usage.constant_bytes > 0;
  const double launching = costs.launch + (keeps_values ? costs.resident : 0);
  // The host launches the next run while this one is running.
  return upload_microseconds(usage, target) + overlapped({launching, running});
}

}  // namespace perch::planner
