#include "audit/prices.h"

#include <algorithm>
#include <utility>

#include "planner/cost/arithmetic.h"
#include "planner/plan/costs.h"

namespace perch::audit {
namespace {

constexpr double priced_threads = 1 << 25;
constexpr std::uint64_t line_bytes = 128;
constexpr std::uint64_t sector_size = 32;
constexpr std::int64_t cached_bytes = 1 << 16;  // an array up to this is not streamed

// The profiles are fitted to kernels whose threads take several elements at once. These two carry
// them over to one element a thread, and come from bench/audit on an H200.
constexpr double warp_start_cycles = 8;  // in which a warp has no load in flight
constexpr double broadcast_share = 0.4;  // of the cost of one from constant or global memory

// Samples that lie further apart than the table is long are made to fit it.
std::vector<std::uint64_t> offsets_in(const Access& access, int warp, std::uint64_t table_bytes) {
  std::vector<std::uint64_t> offsets;
  for (int lane = warp * warp_lanes; lane < (warp + 1) * warp_lanes; ++lane) {
    if ((access.mask >> lane & 1) == 0) continue;
    const bool is_known = (access.traits & untraced) == 0;
    offsets.push_back(is_known ? access.offsets[lane] : std::uint64_t{1} * lane * access.bytes);
  }
  if (offsets.empty() || table_bytes == 0) return offsets;
  const auto is_near = [&](std::uint64_t offset) {
    return offset - offsets[0] + table_bytes < 2 * table_bytes;
  };
  if (std::ranges::all_of(offsets, is_near)) return offsets;
  const std::uint64_t entries = std::max<std::uint64_t>(table_bytes / access.bytes, 1);
  for (std::uint64_t& offset : offsets) offset = mixed(offset, 0) % entries * access.bytes;
  return offsets;
}

Spread spread_of(const Access& access, std::int64_t table_bytes) {
  Spread sum{0, 0, 0, (access.traits & scattered) == 0};
  double warps = 0;
  for (int warp = 0; warp < 2; ++warp) {
    std::vector<std::uint64_t> offsets = offsets_in(access, warp, table_bytes);
    if (offsets.empty()) continue;
    ++warps;
    std::size_t leaps = 0;
    for (std::size_t at = 1; at < offsets.size(); ++at) {
      leaps += offsets[at] - offsets[at - 1] + 16 > 32 ? 1 : 0;
    }
    sum.is_sequential &= 4 * leaps <= offsets.size();
    std::ranges::sort(offsets);
    int words[warp_lanes] = {};  // in each bank
    for (std::size_t at = 0; at < offsets.size(); ++at) {
      const auto is_new = [&](std::uint64_t unit) {
        return at == 0 || offsets[at] / unit != offsets[at - 1] / unit;
      };
      sum.addresses += is_new(1) ? 1 : 0;
      sum.lines += is_new(line_bytes) ? 1 : 0;
      for (int byte = 0; byte < access.bytes && is_new(4); byte += 4) {
        ++words[(offsets[at] + byte) / 4 % warp_lanes];
      }
    }
    sum.turns += *std::ranges::max_element(words);
  }
  if (warps == 0) return {};
  return {sum.addresses / warps, sum.lines / warps, sum.turns / warps, sum.is_sequential};
}

// One SM's share of the memory's rate.
double bytes_a_cycle(const Costs& costs) {
  return costs.gigabytes_per_second * 1e3 / (costs.megahertz * costs.multiprocessors);
}

ptx::Space space_for(Placement place) {
  if (is_packed(place)) return ptx::Space::constant;
  return place == Placement::shared ? ptx::Space::shared : ptx::Space::global;
}

// Finds the loads from which every thread computes the same entries of a shared table.
void find_feeding_loads(std::vector<Touch>& touches) {
  std::vector<int> loads;
  for (int at = 0; at < std::ssize(touches); ++at) {
    Touch& touch = touches[at];
    if (at > 0 && touches[at - 1].block != touch.block) loads.clear();
    if (((touch.traits | touch.stored_traits) & (on_thread | untraced)) != 0) continue;
    if (!touch.is_store) {
      if (touch.space != ptx::Space::param) loads.push_back(at);
    } else if (touch.space == ptx::Space::shared && touch.copied_loads.empty()) {
      for (const int load : loads) touches[load].fills_copy = true;
      touch.feeding_loads = std::exchange(loads, {});
    }
  }
}

// From their object's start.
std::optional<Range> addresses_of(std::span<const Touch* const> touches) {
  Range range{HUGE_VAL, -HUGE_VAL};
  for (const Touch* touch : touches) {
    if (!touch->range.is_finite()) return {};
    range = range.with({touch->range.low, touch->range.high + touch->bytes});
  }
  return range;
}

std::int64_t within(const Object& object, double bytes) {
  if (!(bytes >= 1 && bytes < 1e9)) return object.bytes;
  const auto whole = static_cast<std::int64_t>(bytes);
  return object.bytes > 0 ? std::min(whole, object.bytes) : whole;
}

}  // namespace

std::optional<Pattern> Touch::pattern() const {
  if ((traits & untraced) != 0) return std::nullopt;
  if (spread.addresses > 1) return spread.is_sequential ? Pattern::sequential : Pattern::divergent;
  if ((traits & doubtful) != 0) return std::nullopt;
  if ((traits & (on_loop | on_thread)) == on_loop) return Pattern::swept;
  return (traits & beyond_host) != 0 ? Pattern::warp_uniform : Pattern::uniform;
}

double times_of(std::span<const Touch* const> touches) {
  double times = 0;
  for (const Touch* touch : touches) times += touch->frequency.times;
  return times;
}

Prices::Prices(const Trace& trace, const Target& target)
    : target_(target), work_{.count = priced_threads, .vector_width = 1, .several_vectors = false} {
  for (const Object& object : trace.objects) tables.push_back({object});
  for (const Access& access : trace.accesses) touches.push_back({access});
  find_feeding_loads(touches);
  Table unnamed;  // all that was traced to no object
  for (const Touch& touch : touches) {
    Table& table = touch.object < 0 ? unnamed : tables[touch.object];
    (touch.is_store ? table.stores : table.loads).push_back(&touch);
    for (const int load : touch.copied_loads) {
      touches[load].fills_copy |=
          touch.space != ptx::Space::global && (touches[load].traits & scattered) == 0;
    }
  }
  for (Table& table : tables) {
    if (table.is_behind_pointer && table.stores.empty()) table.bytes = end_of(table, table.loads);
  }
  for (Touch& touch : touches) {
    touch.spread = spread_of(touch, touch.object < 0 ? 0 : tables[touch.object].bytes);
    if (touch.is_store || touch.object < 0) usage_.add(usage_of(touch, space_of(touch.space)));
  }
  work_.bytes = streamed_bytes(unnamed);
  for (const Table& table : tables) {
    usage_.add(usage_of(table.loads, reach_of(table, table.loads), space_of(table.space)));
    work_.bytes += streamed_bytes(table);
  }
  const Costs& costs = *target.costs;
  work_.bytes =
      (work_.bytes + warp_start_cycles * bytes_a_cycle(costs) / costs.warp) * priced_threads;
  for (const Arithmetic& step : trace.arithmetic) usage_.add(usage_of(step));
}

ptx::Space Prices::space_of(ptx::Space declared) const {
  if (declared != ptx::Space::param) return declared;
  return target_.limits.args_in_shared ? ptx::Space::shared : ptx::Space::constant;
}

std::int64_t Prices::end_of(const Object& object, std::span<const Touch* const> some) {
  const std::optional<Range> range = addresses_of(some);
  return range ? within(object, range->high - std::min(range->low, 0.0)) : object.bytes;
}

std::int64_t Prices::reach_of(const Object& object, std::span<const Touch* const> some) {
  const std::optional<Range> range = addresses_of(some);
  return range ? within(object, range->high - range->low) : object.bytes;
}

// For each thread. What a warp touches twice comes from a cache the second time.
double Prices::streamed_bytes(const Table& table) const {
  double sectors = 0;
  for (const auto* some : {&table.loads, &table.stores}) {
    std::map<std::uint64_t, double> times;
    for (const Touch* touch : *some) {
      const bool is_cached = (table.bytes > 0 && table.bytes <= cached_bytes) ||
                             (touch->traits & (on_block | untraced)) == 0;
      if (touch->space != ptx::Space::global || (touch->traits & scattered) != 0 ||
          (is_cached && !touch->is_store)) {
        continue;
      }
      const Frequency& frequency = touch->frequency;
      for (const std::uint64_t offset : offsets_in(*touch, touch->mask >> 32 != 0 ? 1 : 0, 0)) {
        double& most = times[offset / sector_size];
        most = std::max(most, (touch->traits & striding) != 0 ? frequency.times : frequency.once);
      }
    }
    for (const auto& [sector, count] : times) sectors += count;
  }
  return sectors * sector_size / warp_lanes;
}

planner::Usage Prices::usage_of(const Touch& touch, ptx::Space space) const {
  const Costs& costs = *target_.costs;
  const Spread& spread = touch.spread;
  const double times = touch.frequency.times;
  const double words = std::ceil(touch.bytes / 4.0);
  const bool is_broadcast = spread.addresses == 1;
  planner::Usage usage{.issue_cycles = times * costs.warp / costs.additions_per_cycle};
  if (space == ptx::Space::constant) {
    // A fixed address is only an operand, or a move.
    if (touch.traits == 0) return usage;
    const double addresses = (touch.traits & untraced) != 0 ? 1 : spread.addresses;
    usage.constant_cycles = times * (addresses == 1 ? broadcast_share * costs.constant_broadcast
                                                    : addresses * costs.constant_address);
    usage.constant_requests = addresses == 1 ? 0 : times * addresses;
  } else if (space == ptx::Space::shared) {
    usage.load_cycles = is_broadcast ? costs.shared_broadcast : spread.turns * costs.shared_bank;
  } else if (space == ptx::Space::local) {
    // The threads' words are interleaved, and what they store goes on to L2, or beyond.
    usage.load_cycles = words * std::max(costs.global_bank, spread.addresses * costs.global_line);
    const double all_copies =
        static_cast<double>(touch.object < 0 ? 0 : tables[touch.object].bytes) *
        static_cast<double>(target_.limits.threads_per_sm) * costs.multiprocessors;
    const double sector_cycles =
        all_copies > costs.l2_bytes ? sector_size / bytes_a_cycle(costs) : costs.l1_miss;
    if (touch.is_store) usage.load_cycles += words * sector_cycles * line_bytes / sector_size;
  } else {
    usage.load_cycles =
        is_broadcast ? broadcast_share * costs.global_broadcast
                     : std::max(spread.turns * costs.global_bank, spread.lines * costs.global_line);
    const bool is_gather = (touch.traits & scattered) != 0;
    if (is_gather && (touch.is_store || touch.object < 0 || tables[touch.object].bytes == 0)) {
      usage.load_cycles += spread.addresses * costs.l1_miss;
    } else if (is_gather) {
      usage.global_requests = times * spread.addresses;
    }
  }
  usage.load_cycles *= times;
  return usage;
}

planner::Usage Prices::usage_of(const Arithmetic& step) const {
  const Costs& costs = *target_.costs;
  const std::string_view name = step.instruction->name();
  const auto [type, source] = step.instruction->types();
  const bool is_float = type.kind == 'f' || source.kind == 'f';
  const bool is_wide = std::max(type.bits, source.bits) == 64;
  if (name == "mov" || name == "cvta" || (name == "cvt" && !is_float)) return {};
  const bool divides = name == "div" || name == "rem" || name == "sqrt" || name == "rcp";
  const Prim prim = name == "cvt" ? Prim::cast : divides ? Prim::div : Prim::add;
  const bool is_double = is_float && is_wide && name != "selp";
  double additions = planner::instruction_cost(prim,
                                               is_double  ? Type::f64
                                               : is_float ? Type::f32
                                                          : Type::i32,
                                               target_);
  // Much of the integer work folds into addresses, and the special function unit is narrow.
  if (!is_float && !divides) additions *= costs.kept;
  if (step.instruction->has("approx") && !is_double) additions = 2 * costs.convert;
  if (name == "tex" || name == "tld4") additions = costs.additions_per_cycle / 4;
  return {.issue_cycles =
              step.frequency.times * additions * costs.warp / costs.additions_per_cycle};
}

planner::Usage Prices::usage_of(std::span<const Touch* const> loads, std::int64_t bytes,
                                ptx::Space space) const {
  planner::Usage usage;
  for (const Touch* load : loads) usage.add(usage_of(*load, space));
  if (usage.constant_requests > 0) usage.constant_footprint = bytes;
  if (usage.global_requests > 0) usage.global_footprint = bytes;
  return usage;
}

planner::Usage Prices::moved(std::span<const Touch* const> loads, std::int64_t bytes,
                             Placement place) const {
  planner::Usage change = usage_of(loads, bytes, space_for(place));
  if (place == Placement::shared) change.shared_bytes = bytes;
  if (!loads.empty()) change.add(usage_of(loads, bytes, space_of(loads[0]->space)), -1);
  return change;
}

double Prices::time_with(const planner::Usage& change) const {
  planner::Usage usage = usage_;
  usage.add(change);
  return planner::predict(work_, usage, target_);
}

}  // namespace perch::audit
