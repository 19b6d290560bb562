#include <algorithm>
#include <set>

#include "audit/declarations.h"
#include "audit/suspects.h"
#include "core/base/text.h"
#include "planner/plan/costs.h"

namespace perch::audit {
namespace {

using Touches = std::vector<const Touch*>;

constexpr std::int64_t small_table_bytes = 48 * 1024;  // what shared memory holds without asking

template <class Test>
Touches those(const Touches& touches, Test test) {
  Touches some;
  for (const Touch* touch : touches) {
    if (touch->frequency.times > 0 && test(*touch)) some.push_back(touch);
  }
  return some;
}

bool is_spread(const Touch& touch) { return touch.pattern() >= Pattern::sequential; }

const Touch& busiest(const Touches& touches) {
  return **std::ranges::max_element(touches, {}, [](const Touch* touch) {
    return touch->frequency.times * touch->spread.addresses;
  });
}

Suspect suspect_at(std::string_view kind, const Subject& subject, const Table& table,
                   const Touch& touch) {
  Suspect suspect{{kind, table.name, subject.sources.line_at(touch.location)}};
  suspect.is_assumed = touch.frequency.is_assumed;
  return suspect;
}

// Chooses the place for `loads`, after the change that the suspect already has.
void move_table(Suspect& suspect, const Subject& subject, const Table& table, const Touches& loads,
                std::int64_t bytes) {
  const Prices& prices = subject.prices;
  const auto change_for = [&](Placement place) {
    planner::Usage change = prices.moved(loads, bytes, place);
    change.add(suspect.change);
    return change;
  };
  const auto gain_of = [&](Placement place) {
    return prices.time_with(suspect.assembled) / prices.time_with(change_for(place));
  };
  const Touch& load = busiest(loads);
  const bool fits = bytes <= std::min(small_table_bytes, subject.target.limits.shared_bytes);
  Placement place = Placement::global;
  if (those(loads, is_spread).empty()) {
    place = Placement::constant;
    if (table.parameter >= 0 && !table.is_behind_pointer) place = Placement::args;
    if (bytes > subject.target.limits.constant_bytes) place = Placement::global;
  } else if (fits) {
    // In a tie, shared memory is the safer place for random reads, and global for the others.
    const bool is_random = load.pattern() == Pattern::divergent;
    if (gain_of(Placement::shared) > (is_random ? 0.95 : 1.1) * gain_of(place)) {
      place = Placement::shared;
    }
  }
  if (place == Placement::shared) {
    suspect.advice = "Stage it in shared memory, and loop over many elements to repay the copy.";
    if (table.space != ptx::Space::global) {
      suspect.advice += fmt::format(" Reading it straight from global memory gives {}.",
                                    factor_text(gain_of(Placement::global)));
    }
  } else if (place == Placement::args) {
    suspect.advice = "Leave the argument as it is: write to other variables, and read it in place.";
  } else {
    suspect.advice = fmt::format("Keep it in {} memory.", name_of(place));
  }
  if ((load.traits & scattered) != 0) {
    suspect.advice += " The factor depends on the data: it is for random indices.";
  } else if ((load.traits & doubtful) != 0) {
    suspect.advice += " The factor depends on the arguments: it is for large ones.";
  }
  suspect.better = place;
  suspect.change = change_for(place);
  suspect.declaration =
      table_declaration(table, load, bytes, place, subject.trace.shape, subject.sources);
}

// Takes the stores out of the kernel, with the loads and the loops that serve them.
void drop_copy(Suspect& suspect, const Subject& subject, const Touches& stores) {
  const Prices& prices = subject.prices;
  std::set<const Touch*> dropped(stores.begin(), stores.end());
  std::set<int> loops;
  std::set<int> fed;  // the blocks that compute what is stored from what is loaded
  for (const Touch* store : stores) {
    for (const int load : store->copied_loads) dropped.insert(&prices.touches[load]);
    for (const int load : store->feeding_loads) dropped.insert(&prices.touches[load]);
    if ((store->traits & on_loop) != 0) loops.insert(store->block);
    if (!store->feeding_loads.empty()) fed.insert(store->block);
  }
  std::set<int> blocks = loops;
  blocks.insert(fed.begin(), fed.end());
  const std::vector<Arithmetic>& steps = subject.trace.arithmetic;
  for (const int block : blocks) {
    auto step = std::ranges::lower_bound(steps, block, {}, &Arithmetic::block);
    for (; step != steps.end() && step->block == block; ++step) {
      const bool counts = loops.contains(block) && step->instruction->types()[0].kind != 'f';
      const bool computes = fed.contains(block) && (step->traits & on_data) != 0;
      if ((counts || computes) && (step->traits & on_thread) == 0) {
        suspect.change.add(prices.usage_of(*step), -1);
      }
    }
  }
  for (const Touch* touch : dropped) {
    suspect.change.add(prices.usage_of(*touch, prices.space_of(touch->space)), -1);
  }
}

// Different bytes: a loop around a store moves it, or repeats it.
double bytes_stored(const Touches& stores) {
  double bytes = 0;
  std::set<std::uint64_t> offsets;
  for (const Touch* store : stores) {
    if (!offsets.insert(store->offsets[0]).second) continue;
    bytes += store->bytes * ((store->traits & on_loop) != 0 ? store->frequency.rounds : 1);
  }
  return bytes;
}

// As opposed to clearing an array, or giving all its entries one start.
bool fills_with_entries(const Touches& stores) {
  std::set<std::uint64_t> entries;
  for (const Touch* store : stores) {
    if ((store->stored_traits & on_loop) != 0 && (store->stored_traits & guessed) != 0) return true;
    entries.insert(store->stored_bits);
  }
  return entries.size() > 1 || (stores.size() == 1 && !stores[0]->copied_loads.empty());
}

// The table whose entries those stores copy, each to the same index.
const Table* plain_source(const Touches& stores, const Prices& prices) {
  std::set<int> objects;
  for (const Touch* store : stores) {
    if (store->copied_loads.empty()) return nullptr;
    const Touch& load = prices.touches[store->copied_loads[0]];
    const bool is_same_index = (load.traits & (on_block | guessed) & ~store->traits) == 0 &&
                               load.offsets[0] == store->offsets[0] &&
                               load.type.bits == store->type.bits;
    objects.insert(is_same_index ? load.object : -1);
  }
  return objects.size() == 1 && *objects.begin() >= 0 ? &prices.tables[*objects.begin()] : nullptr;
}

// Whether `load` is in the few rounds that unrolling leaves over from a sweep of the table.
bool ends_a_sweep(const Touch& load, const Table& table) {
  return load.frequency.is_assumed && load.frequency.rounds < assumed_rounds &&
         (load.traits & on_loop) != 0 && std::ranges::any_of(table.loads, [&](const Touch* other) {
           return other->pattern() == Pattern::swept;
         });
}

}  // namespace

void suspect_divergent_constant(const Subject& subject, const Table& table,
                                std::vector<Suspect>& suspects) {
  if (subject.prices.space_of(table.space) != ptx::Space::constant) return;
  const Touches loads = those(table.loads, is_spread);
  if (loads.empty()) return;
  const Touches lookups = those(loads, [](const Touch& load) { return !load.fills_copy; });
  const Touch& load = busiest(lookups.empty() ? loads : lookups);
  Suspect suspect = suspect_at("divergent-constant", subject, table, load);
  suspect.problem = fmt::format(
      "A warp reads {} at {}{:.0f} addresses, which constant memory serves one at a time.",
      table.name, (load.traits & (scattered | doubtful)) != 0 ? "up to about " : "",
      std::ceil(load.spread.addresses));
  move_table(suspect, subject, table, loads, Prices::end_of(table, loads));
  suspect.is_always_told = load.frequency.in_all_warps && load.spread.addresses > 6;
  if (lookups.empty()) {
    suspect.is_only_note = true;
    suspect.problem =
        fmt::format("{} is staged from constant memory, an address at a time.", table.name);
    suspect.advice = "If a block does little else, stage it from global memory.";
  } else if (ends_a_sweep(load, table)) {
    suspect.is_only_note = true;
    suspect.problem = fmt::format(
        "If a warp's threads end a sweep of {} in different rounds, they read it apart in the "
        "rounds that unrolling leaves over.",
        table.name);
    suspect.advice = "#pragma unroll 1 keeps them together.";
  }
  suspects.push_back(std::move(suspect));
}

void suspect_local_copy(const Subject& subject, const Table& table,
                        std::vector<Suspect>& suspects) {
  const Touches loads = those(table.loads, [](const Touch&) { return true; });
  if (table.space != ptx::Space::local || loads.empty() || table.bytes < 16) return;
  const auto is_copy = [](const Touch& store) {
    return ((store.traits | store.stored_traits) & (on_thread | on_block | untraced)) == 0 &&
           (store.traits & on_data) == 0;
  };
  const Touches copies = those(table.stores, is_copy);
  const Touches writes = those(table.stores, [&](const Touch& store) { return !is_copy(store); });
  if (2 * bytes_stored(copies) < static_cast<double>(table.bytes) || !fills_with_entries(copies)) {
    return;
  }
  // An array that a thread goes on to change is its working memory, and cannot be shared.
  const bool is_argument = table.parameter >= 0;
  const auto moves = [](const Touch* write) { return write->traits != 0; };
  if (times_of(writes) > 2 || (!is_argument && std::ranges::any_of(writes, moves))) return;

  Suspect suspect = suspect_at("local-copy", subject, table, busiest(loads));
  suspect.problem = fmt::format("Each thread copies the {} of {} to local memory",
                                bytes_text(table.bytes), table.name);
  const Touch* write = writes.empty() ? nullptr : writes[0];
  if (is_argument && write == nullptr) {
    const Touches own =
        those(copies, [](const Touch& store) { return store.copied_loads.empty(); });
    if (!own.empty()) write = own[0];
  }
  if (write != nullptr) suspect.line = subject.sources.line_at(write->location);
  suspect.problem += write != nullptr ? ", because it writes to it."
                     : is_argument    ? ", because it writes to it or takes its address."
                                      : ", because it is indexed at run time.";
  suspect.is_always_told = copies[0]->frequency.in_all_warps;
  drop_copy(suspect, subject, table.stores);
  // ptxas often keeps a short copy in registers, and compares the index with each position.
  const auto words = static_cast<double>(table.bytes) / 4;
  const bool may_be_selected = words <= 4 || (words <= 64 && times_of(loads) <= 2);
  if (may_be_selected) {
    suspect.assembled = suspect.change;
    for (const Touch* load : loads) {
      suspect.assembled.add(subject.prices.usage_of(*load, ptx::Space::local), -1);
    }
    const Costs& costs = *subject.target.costs;
    suspect.assembled.issue_cycles += times_of(loads) * words * 2 * costs.integer * costs.kept *
                                      costs.warp / costs.additions_per_cycle;
  }
  move_table(suspect, subject, table, loads, table.bytes);
  if (may_be_selected) {
    suspect.advice += fmt::format(
        " The assembler may keep so short a copy in registers, and the factor is for that. If "
        "nvcc --resource-usage shows a stack frame, it is {}.",
        factor_text(subject.prices.time_with({}) / subject.prices.time_with(suspect.change)));
  }
  if (write != nullptr && suspect.better != Placement::args) {
    suspect.advice.insert(0, "Keep what is written in a variable of its own. ");
  }
  if (suspect.better == Placement::args && subject.target.capability < 70) {
    suspect.declaration = {
        fmt::format("const T {}  // the argument, of its own type T", table.name)};
  }
  suspects.push_back(std::move(suspect));
}

void suspect_repeated_staging(const Subject& subject, const Table& table,
                              std::vector<Suspect>& suspects) {
  const BlockShape shape = subject.trace.shape;
  if (table.space != ptx::Space::shared || shape[0] * shape[1] * shape[2] == 1) return;
  const Touches stores = those(table.stores, [](const Touch& store) {
    return store.frequency.in_all_threads &&
           ((store.traits | store.stored_traits) & (on_thread | untraced)) == 0;
  });
  if (bytes_stored(stores) < 32 || !fills_with_entries(stores)) return;
  const Touch& store = busiest(stores);
  Suspect suspect = suspect_at("repeated-staging", subject, table, store);
  const Table* source = plain_source(stores, subject.prices);
  suspect.problem = source != nullptr
                        ? fmt::format("Every thread of a block copies all of {} into {}.",
                                      source->name, table.name)
                        : fmt::format("Every thread of a block fills all of {}.", table.name);
  suspect.advice = "Let each thread do a part.";
  suspect.better = Placement::shared;
  suspect.is_always_told = true;
  drop_copy(suspect, subject, stores);
  const std::int64_t bytes = Prices::end_of(table, stores);
  const bool is_counted = bytes == Prices::reach_of(table, stores) && !store.frequency.is_assumed;
  suspect.declaration =
      shared_fill(table, store, is_counted ? bytes : 0, source, shape, subject.sources);
  suspects.push_back(std::move(suspect));
}

void suspect_unstaged_table(const Subject& subject, const Table& table,
                            std::vector<Suspect>& suspects) {
  if (table.space != ptx::Space::global || !table.stores.empty()) return;
  const Touches loads =
      those(table.loads, [](const Touch& load) { return !load.fills_copy && load.pattern(); });
  if (loads.empty() || table.bytes > small_table_bytes) return;
  const Touch& load = busiest(loads);
  const double reads = times_of(loads);
  const bool is_lookup = load.pattern() == Pattern::divergent && (load.traits & scattered) != 0;
  const bool is_sweep = those(loads, is_spread).empty() && (load.traits & beyond_host) == 0;
  if (!(is_lookup && reads >= 4) && !(is_sweep && reads >= 16)) return;
  Suspect suspect = suspect_at("unstaged-table", subject, table, load);
  if (table.bytes == 0) {
    suspect.is_only_note = true;
    suspect.problem =
        fmt::format("{} is much read, but the code does not show its size.", table.name);
    suspect.advice = fmt::format("If it is a table of a few KB, it belongs in {} memory.",
                                 is_lookup ? "shared" : "constant");
    suspect.change =
        subject.prices.moved(loads, 4096, is_lookup ? Placement::shared : Placement::constant);
  } else {
    suspect.problem =
        fmt::format("Each thread reads the {} of {} about {:.0f} times from global memory.",
                    bytes_text(table.bytes), table.name, reads);
    move_table(suspect, subject, table, loads, table.bytes);
  }
  suspects.push_back(std::move(suspect));
}

}  // namespace perch::audit
