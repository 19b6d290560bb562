#include "audit/trace/paths.h"

#include <algorithm>
#include <bit>
#include <set>

namespace perch::audit {
namespace {

constexpr LaneMask first_warp = 0xFFFFFFFF;
constexpr int longest_search = 32;  // among a register's definitions, or a block's dominators

}  // namespace

Paths::Paths(const Flow& flow, int threads)
    : flow_(flow), warps_(std::ceil(threads / 32.0)), rounds_(flow.loops.size()) {
  const LaneMask warp = first_warp >> std::max(warp_lanes - threads, 0);
  all_ = warp | warp << warp_lanes;

  std::vector<int> writes(flow.registers);
  for (const Op& op : flow.ops) {
    for (const int reg : op.results) ++writes[reg];
  }
  std::set<std::pair<int, int>> changed;  // loops and registers
  for (const Block& block : flow.blocks) {
    for (int at = block.begin; at < block.end; ++at) {
      for (const int reg : flow.ops[at].results) {
        int loop = writes[reg] > 1 ? block.loop : -1;
        while (loop >= 0 && changed.emplace(loop, reg).second) loop = flow.loops[loop].outer;
      }
    }
  }
  if (changed.size() > most_blocks) fail("its loops change more than 20,000 registers");
  for (const auto& [loop, reg] : changed) {
    rounds_[loop].carried.push_back(static_cast<int>(carried_.size()));
    carried_.push_back({reg, loop});
  }
}

void Paths::start_pass() {
  definitions_.assign(flow_.registers, {});
  visits_.assign(flow_.blocks.size(), {});
  visits_[0] = {all_, 1, 0, true};
  for (Rounds& rounds : rounds_) rounds.exits.clear();
}

void Paths::write(int reg, const Value& value) {
  std::vector<Definition>& definitions = definitions_[reg];
  if (!definitions.empty() && definitions.back().block == block_) definitions.pop_back();
  definitions.push_back({block_, value});
}

// After a loop, what it changed also depends on when it ended.
Value Paths::value_here(const Definition& definition) const {
  Value value = definition.value;
  for (int loop = flow_.blocks[definition.block].loop;
       (value.traits & on_loop) != 0 && loop >= 0 && !flow_.is_in_loop(block_, loop);
       loop = flow_.loops[loop].outer) {
    const Traits exit = rounds_[loop].exit_traits;
    if ((exit & ~value.traits & scattered) != 0) scatter(value);
    if ((exit & ~value.traits & on_thread) != 0) value.traits |= untraced;
    value.traits |= exit & ~(untraced | doubtful);
    value.counter = -1;
  }
  return value;
}

Value Paths::read(int reg) const {
  const std::vector<Definition>& all = definitions_[reg];
  std::vector<const Definition*> reaching;
  for (auto each = all.rbegin(); each != all.rend(); ++each) {
    if (each - all.rbegin() == longest_search) return untraced_value();
    const bool always = flow_.dominates(each->block, block_);
    const bool is_unused = visits_[each->block].share == 0 && visits_[block_].share > 0;
    if (always || (each->block < flow_.blocks[block_].last_join && !is_unused)) {
      reaching.push_back(&*each);
    }
    if (always) break;
  }
  if (reaching.empty()) return untraced_value();
  Value value = value_here(*reaching.back());
  for (reaching.pop_back(); !reaching.empty(); reaching.pop_back()) {
    const Value other = value_here(*reaching.back());
    LaneMask lanes = visits_[reaching.back()->block].mask;
    for (int at = reaching.back()->block, steps = 0; !flow_.dominates(at, block_);
         at = flow_.blocks[at].dominator) {
      if (++steps > longest_search) return untraced_value();
      value.traits |= visits_[at].condition & ~striding;
      if (!visits_[at].is_taken) lanes = 0;
    }
    for (int lane = 0; lane < lane_count; ++lane) {
      if ((lanes >> lane & 1) != 0) value.lanes[lane] = other.lanes[lane];
    }
    value.traits |= other.traits;
    value.range = value.object == other.object ? value.range.with(other.range) : Range();
    if (value.object < 0) value.object = other.object;
    value.is_pointer |= other.is_pointer;
    value.argument = std::max(value.argument, other.argument);
    value.access = std::max(value.access, other.access);
    value.depth = std::max(value.depth, other.depth);
    value.chance = std::max({value.chance, other.chance, 0.25});
    if (value.counter != other.counter) value.counter = -1;
    value.added |= other.traits;
  }
  return value;
}

void Paths::start_round(int counter) {
  Carried& carried = carried_[counter];
  carried.is_live = !definitions_[carried.reg].empty();
  if (!carried.is_live) return;
  Value value = read(carried.reg);
  carried.start = value.object < 0 ? value.range : Range();
  value.traits |= on_loop | carried.traits;
  if (carried.is_uneven) value.lanes = carried.after;
  if (carried.is_uneven && (carried.traits & scattered) != 0) scatter(value);
  const bool has_known_step = carried.is_counter && (carried.step_traits & guessed) == 0;
  const double line = value.object >= 0 ? 128 : 32;
  if (carried.is_counter && (!has_known_step || std::abs(carried.step) >= line)) {
    value.traits |= striding;
  }
  if (const Rounds& rounds = rounds_[carried.loop]; has_known_step && rounds.is_counted) {
    const double way = carried.step * (rounds.count - 1);
    value.range = value.range.with({value.range.low + way, value.range.high + way});
  } else {
    value.range = {};
  }
  value.counter = counter;
  value.added = 0;
  value.access = -1;
  value.chance = 0.25;
  carried.before = value.lanes;
  write(carried.reg, value);
}

void Paths::end_round(int counter) {
  Carried& carried = carried_[counter];
  if (!carried.is_live) return;
  const Value value = read(carried.reg);
  Lanes change;
  for (int lane = 0; lane < lane_count; ++lane) {
    change[lane] = as_type(value.lanes[lane] - carried.before[lane], {'s', 32});
  }
  carried.traits |= value.traits & ~striding;
  carried.after = value.lanes;
  carried.is_uneven = varies(change, mask());
  carried.is_counter = value.counter == counter && !carried.is_uneven;
  carried.step_traits = value.added;
  carried.step = static_cast<double>(as_type(change[std::countr_zero(mask())], {}));
}

void Paths::enter(int block) {
  block_ = block;
  const int loop = flow_.blocks[block].loop;
  Visit& visit = visits_[block];
  visit.share = std::min(visit.share, visits_[flow_.blocks[block].dominator].share);
  if (loop < 0 || flow_.loops[loop].header != block) return;
  for (const int counter : rounds_[loop].carried) start_round(counter);
}

LaneMask Paths::lanes_passing(const Op& op) const {
  if (op.guard < 0) return mask();
  const LaneMask lanes = true_lanes(read(op.guard));
  return mask() & (op.instruction->negated ? ~lanes : lanes);
}

// Where no lane goes, some other thread or launch may, so all lanes go there with a small share.
void Paths::follow(int next, const Value& condition, LaneMask lanes) {
  double share = lanes != 0 ? 1 : condition.chance;
  if (condition.chance == 0.5 && (condition.traits & scattered) == 0) share = 0.5;
  Visit& visit = visits_[next];
  if (lanes != 0 && !visit.is_taken) visit.mask = 0;
  if (lanes != 0 || !visit.is_taken) visit.mask |= lanes != 0 ? lanes : mask();
  visit.is_taken |= lanes != 0;
  visit.share += visits_[block_].share * share;
  visit.condition |= condition.traits;
}

void Paths::leave() {
  const Block& block = flow_.blocks[block_];
  const Op& op = flow_.ops[block.end - 1];
  Value condition;
  LaneMask jumping = mask();
  if (op.targets.size() > 1 && !op.inputs.empty() && op.inputs[0].reg >= 0) {
    condition = {.traits = read(op.inputs[0].reg).traits, .chance = 0.5};
  } else if (op.guard >= 0 && !op.targets.empty()) {
    condition = read(op.guard);
    jumping = lanes_passing(op);
  }
  bool ends_loop = false;
  for (const int next : block.next) {
    for (int loop = block.loop; loop >= 0 && !flow_.is_in_loop(next, loop);
         loop = flow_.loops[loop].outer) {
      rounds_[loop].exit_traits |= condition.traits & ~striding;
      rounds_[loop].exits.push_back(
          {condition.counter, (condition.traits & guessed) != 0, condition.gap, condition.bound});
      ends_loop = true;
    }
  }
  for (std::size_t way = 0; way < block.next.size(); ++way) {
    const int next = block.next[way];
    if (next > block_ && (ends_loop || block.next.size() == 1)) {
      follow(next, {}, mask());
    } else if (next > block_) {
      follow(next, condition, way < op.targets.size() ? jumping : mask() & ~jumping);
    }
  }
  // Of several ways back to a loop's start, only the last is followed.
  for (int loop = block.loop; loop >= 0; loop = flow_.loops[loop].outer) {
    if (flow_.loops[loop].latch != block_) continue;
    for (const int counter : rounds_[loop].carried) end_round(counter);
  }
}

void Paths::finish_pass() {
  for (int loop = 0; loop < std::ssize(rounds_); ++loop) {
    Rounds& rounds = rounds_[loop];
    rounds.count = rounds.exits.empty() ? assumed_rounds : 1e6;
    rounds.is_counted = !rounds.exits.empty();
    for (const Exit& exit : rounds.exits) {
      const Carried* carried = exit.counter < 0 ? nullptr : &carried_[exit.counter];
      const bool counts =
          carried != nullptr && carried->loop == loop && carried->is_counter && carried->step != 0;
      rounds.is_counted &= counts && !exit.is_guessed;
      double count = assumed_rounds;
      if (counts && !exit.is_guessed) {
        count = std::max(std::ceil(exit.gap / carried->step), 0.0) + 1;
      } else if (counts && carried->start.is_finite() && exit.bound.is_finite()) {
        // As in the loop that takes what an unrolled one leaves over.
        const Range way = carried->start.with(exit.bound);
        count = std::clamp(std::ceil((way.high - way.low) / std::abs(carried->step)), 1.0, count);
      }
      rounds.count = std::min(rounds.count, count);
    }
  }
}

Frequency Paths::frequency(int block, LaneMask mask) const {
  // The last warp stands for all but the first.
  const double warps = ((mask & first_warp) != 0 ? 1 : 0) + (mask > first_warp ? warps_ - 1 : 0);
  const double share = visits_[block].share;
  Frequency frequency{.once = share * warps / warps_,
                      .in_all_threads = mask == all_ && share > 0.1,
                      .in_all_warps = warps == warps_ && share > 0.1};
  frequency.times = frequency.once;
  const int innermost = flow_.blocks[block].loop;
  if (innermost >= 0) frequency.rounds = rounds_[innermost].count;
  for (int loop = innermost; loop >= 0; loop = flow_.loops[loop].outer) {
    frequency.times = std::min(frequency.times * rounds_[loop].count, 1e12);
    frequency.is_assumed |= !rounds_[loop].is_counted;
  }
  return frequency;
}

}  // namespace perch::audit
