#include "backends/cpu/compile/routine.h"

#include <algorithm>

#include "backends/cpu/compile/matcher.h"
#include "backends/cpu/compile/translator.h"
#include "planner/cost/arithmetic.h"

namespace perch::cpu {
namespace {

bool has_result(const Action& action) {
  using enum Action::Kind;
  return action.kind != assign && action.kind != leave_loop && action.kind != close_loop;
}

// For each register, the last action that needs it, or `no_register`. What a loop reads from
// outside is needed until the loop closes.
std::vector<Register> find_last_uses(const std::vector<Action>& actions,
                                     const std::vector<Register>& results) {
  const auto end = next_id<Register>(actions);
  std::vector<Register> last(actions.size(), no_register);
  for (const Register result : results) last[result] = end;
  std::vector<Register> closers;  // of the loops around `at`, the outermost first
  for (Register at{end - 1}; at >= 0; --at) {
    const Action& action = actions[at];
    if (action.kind == Action::Kind::close_loop) closers.push_back(at);
    if (action.kind == Action::Kind::open_loop) closers.pop_back();
    if (!has_result(action)) last[at] = at;
    if (last[at] == no_register) continue;
    // These may leave their result where an operand is.
    const bool refers = action.kind == Action::Kind::channel ||
                        action.kind == Action::Kind::choice ||
                        action.kind == Action::Kind::argument;
    const Register until = refers ? last[at] : at;
    for (const Register arg : action.args) {
      if (arg == no_register) continue;
      const auto loop = std::ranges::find_if(
          closers, [&](Register closer) { return arg < actions[closer].args[0]; });
      last[arg] = std::max({last[arg], until, loop != closers.end() ? *loop : at});
    }
  }
  return last;
}

bool is_position(const Action& action) {
  return action.kind == Action::Kind::coordinate || action.kind == Action::Kind::position;
}

// Gives its own kind to work that may be done on ramps, and notes which of those other work reads.
void find_positions(std::vector<Action>& actions, const std::vector<Register>& last_use,
                    const std::vector<Register>& results) {
  const auto holds_position = [&](Register id) {
    return id != no_register && is_position(actions[id]);
  };
  const auto suits_ramps = [](Type type) { return type == Type::i64 || type == Type::boolean; };
  for (Action& action : actions) {
    if (last_use[action.result] == no_register || action.kind == Action::Kind::filter) continue;
    const Operation& operation = action.operation;
    if (action.kind == Action::Kind::compute && suits_ramps(operation.operand) &&
        std::ranges::any_of(action.args, holds_position)) {
      if (operation.prim == Prim::load)
        action.kind = Action::Kind::look_up;
      else if (suits_ramps(operation.type))
        action.kind = Action::Kind::position;
      if (action.kind != Action::Kind::compute) continue;
    }
    // A state changes, so nothing may refer to it.
    const auto is_state = [&](Register id) { return actions[id].kind == Action::Kind::state; };
    const bool chooses = action.kind == Action::Kind::compute && operation.prim == Prim::select &&
                         holds_position(action.args[0]) &&
                         std::ranges::none_of(action.args, is_state);
    if (chooses) action.kind = Action::Kind::choice;
    for (const Register arg : std::span(action.args).subspan(chooses ? 1 : 0)) {
      if (holds_position(arg)) actions[arg].is_data = true;
    }
  }
  for (const Register result : results) actions[result].is_data = true;
}

bool same_for_all(const Action& action, const Kernel& kernel, const std::vector<bool>& uniform) {
  switch (action.kind) {
    case Action::Kind::constant:
    case Action::Kind::size:
    case Action::Kind::table: return true;
    case Action::Kind::read: return kernel.accesses[action.immediate].strides.empty();
    case Action::Kind::compute:
      if (action.bytes > sizeof(Word)) return false;  // whole rows, which need a block's room
      return std::all_of(action.args.begin(), action.args.end(),
                         [&](Register arg) { return uniform[arg]; });
    default: return false;
  }
}

double cost_of(const Action& action, const Routine& routine, const Target& target) {
  if (action.kind == Action::Kind::filter) return routine.filters[action.immediate].length;
  const Operation& operation = action.operation;
  return std::max(1.0, planner::instruction_cost(operation.prim, operation.type, target));
}

// Gives out places for blocks. The one that was freed last is reused first, as it is in the cache.
class Places {
 public:
  std::size_t take_group(std::size_t bytes) { return grow(group_length * bytes); }
  std::size_t take_block(std::size_t bytes) {
    if (free_[bytes].empty()) return grow(block_length * bytes);
    const std::size_t place = free_[bytes].back();
    free_[bytes].pop_back();
    return place;
  }
  void release(const Action& action) { free_[action.bytes].push_back(action.place); }
  [[nodiscard]] std::size_t bytes() const { return end_; }

 private:
  std::size_t grow(std::size_t bytes) {
    const std::size_t place = end_;
    end_ += std::max(bytes, cache_line);
    return place;
  }

  std::array<std::vector<std::size_t>, row_channels * sizeof(float) + 1> free_;
  std::size_t end_ = 0;
};

}  // namespace

Routine make_routine(const Kernel& kernel, const LoopSet& loops, const Target& target) {
  Translation translation = translate(kernel, loops);
  std::vector<Action>& actions = translation.actions;
  Routine routine{.holders = std::move(translation.holders),
                  .filters = std::move(translation.filters),
                  .calls = std::move(translation.calls),
                  .register_count = actions.size()};
  std::vector<Register> results = results_of(kernel);
  for (Register& result : results) result = routine.holders[result];
  for (std::size_t store = 0; store < kernel.stores.size(); ++store) {
    actions[results[store]].store = static_cast<std::int32_t>(store);
  }
  routine.cost = 4.0 * results.size();

  find_positions(actions, find_last_uses(actions, results), results);
  const std::vector<Register> last_use = find_last_uses(actions, results);
  std::vector<std::vector<Register>> expiring(actions.size() + 1);
  std::vector<bool> uniform(actions.size());
  Places places;
  std::vector<double> rounds{1};
  for (Action& action : actions) {
    const Register at = action.result;
    if (last_use[at] == no_register) continue;
    if (action.kind == Action::Kind::argument) continue;
    uniform[at] = same_for_all(action, kernel, uniform);
    if (uniform[at]) {
      action.place = action.kind == Action::Kind::table ? 0 : places.take_group(action.bytes);
      action.store = -1;
      routine.prologue.push_back(action);
      continue;
    }
    if (action.kind == Action::Kind::open_loop) {
      rounds.push_back(rounds.back() * static_cast<double>(action.immediate));
      action.jump = routine.body.size();
    }
    if (action.kind == Action::Kind::close_loop) {
      rounds.pop_back();
      action.jump = actions[action.args[0]].jump;
      routine.body[action.jump].jump = routine.body.size();
    }
    if (action.kind == Action::Kind::leave_loop) action.jump = actions[action.args[1]].jump;
    if (action.kind == Action::Kind::coordinate) routine.axes.push_back(action.immediate);
    if (action.kind == Action::Kind::assign) action.place = actions[action.args[0]].place;
    if (has_result(action) && action.kind != Action::Kind::channel) {
      // Never an operand's place: one that holds a single group is read again for every group.
      action.place = places.take_block(action.bytes);
      expiring[last_use[at]].push_back(at);
    }
    for (const Register expired : expiring[at]) places.release(actions[expired]);
    routine.cost += rounds.back() * cost_of(action, routine, target);
    routine.body.push_back(action);
  }
  routine.register_bytes = places.bytes();
  return routine;
}

}  // namespace perch::cpu
