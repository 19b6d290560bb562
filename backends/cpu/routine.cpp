#include "backends/cpu/routine.h"

#include <algorithm>

#include "backends/cpu/operation.h"

namespace perch::cpu {
namespace {

// Builds the actions in order. Action k computes register k.
class Translator {
 public:
  Translator(const Kernel& kernel, const Kit& kit) : kernel_(kernel), kit_(kit) {
    for (const Instruction& instruction : kernel.body) holders.push_back(translate(instruction));
  }

  std::vector<Action> actions;
  std::vector<Register> holders;

 private:
  Register emit(Action::Kind kind, Type type, Word immediate, std::array<Register, 3> args) {
    const auto result = static_cast<Register>(actions.size());
    actions.push_back({.kind = kind,
                       .bytes = static_cast<std::uint8_t>(size_of(type)),
                       .result = result,
                       .args = args,
                       .immediate = immediate});
    return result;
  }

  Register leaf(Action::Kind kind, const Instruction& instruction) {
    return emit(kind, instruction.type, instruction.immediate,
                {no_register, no_register, no_register});
  }

  Register compute(Prim prim, Type type, Type operand, Register a, Register b, Register c) {
    const Register result = emit(Action::Kind::compute, type, 0, {a, b, c});
    actions.back().operation = find_operation(kit_, prim, type, operand);
    return result;
  }

  // A bool from memory may be any byte.
  Register normalised(Register value, Type type) {
    if (type != Type::boolean) return value;
    return compute(Prim::cast, type, Type::u8, value, value, value);
  }

  // Constants that are added to the address move into the gather, so neighbours share the rest.
  Register gather(const Instruction& load) {
    const Program& body = kernel_.body;
    Register address = load.args[0];
    const Type index = body[address].type;
    std::int64_t offset = 0;
    while (body[address].prim == Prim::add) {
      Register rest = body[address].args[0];
      Register fixed = body[address].args[1];
      if (body[rest].prim == Prim::constant) std::swap(rest, fixed);
      if (body[fixed].prim != Prim::constant) break;
      offset += from_word<std::int64_t>(convert(body[fixed].immediate, index, Type::i64));
      address = rest;
    }
    // A byte or a u16 needs no widening to be an address.
    if (body[address].prim == Prim::cast) {
      const Type narrow = body[body[address].args[0]].type;
      if (narrow == Type::u8 || narrow == Type::u16) address = body[address].args[0];
    }
    const Register table = leaf(Action::Kind::table, load);
    const Register at = holders[address];
    const Register result = compute(Prim::load, load.type, body[address].type, table, at, at);
    actions.back().operation.offset = offset;
    return result;
  }

  Register elementwise(const Instruction& instruction) {
    auto [a, b, c] = instruction.args;
    if (b == no_register) b = a;
    if (c == no_register) c = b;
    const Type type = instruction.type;
    const Type operand = kernel_.body[c].type;
    if (instruction.prim == Prim::bitcast) return normalised(holders[a], type);
    const bool same_bits = type == operand || (is_integer(type) && !is_float(operand) &&
                                               size_of(type) == size_of(operand));
    if (instruction.prim == Prim::cast && same_bits) return holders[a];
    return compute(instruction.prim, type, operand, holders[a], holders[b], holders[c]);
  }

  Register translate(const Instruction& instruction) {
    using enum Action::Kind;
    const auto [a, b, c] = instruction.args;
    const Type type = instruction.type;
    switch (instruction.prim) {
      case Prim::constant: return leaf(constant, instruction);
      case Prim::size: return leaf(size, instruction);
      case Prim::coordinate: return leaf(coordinate, instruction);
      case Prim::read: return normalised(leaf(read, instruction), type);
      case Prim::load: return normalised(gather(instruction), type);
      case Prim::fold_state:
        return emit(open_loop, type, instruction.immediate, {holders[a], no_register, no_register});
      case Prim::fold_index: return leaf(round, instruction);
      case Prim::fold:
        emit(close_loop, type, kernel_.body[a].immediate, {holders[a], holders[b], no_register});
        return holders[a];
      default: return elementwise(instruction);
    }
  }

  const Kernel& kernel_;
  const Kit& kit_;
};

std::vector<Register> results_of(const Kernel& kernel) {
  std::vector<Register> results;
  results.reserve(kernel.stores.size());
  for (const Store& store : kernel.stores) results.push_back(store.value);
  for (const Accumulator& accumulator : kernel.accumulators) {
    for (const Accumulator::Term& term : accumulator.terms) {
      results.push_back(term.value);
      if (term.mask != no_register) results.push_back(term.mask);
    }
  }
  for (const Histogram& histogram : kernel.histograms) {
    results.insert(results.end(), histogram.terms.begin(), histogram.terms.end());
  }
  return results;
}

// For each register, the last action that needs it, or `no_register`. What a loop reads from
// outside is needed until the loop closes.
std::vector<Register> find_last_uses(const std::vector<Action>& actions,
                                     const std::vector<Register>& results) {
  const auto end = static_cast<Register>(actions.size());
  std::vector<Register> last(actions.size(), no_register);
  for (const Register result : results) last[result] = end;
  Register loop_start = end;
  Register loop_end = end;
  for (Register at = end - 1; at >= 0; --at) {
    const Action& action = actions[at];
    if (action.kind == Action::Kind::close_loop) {
      loop_start = action.args[0];
      loop_end = last[at] = at;
    }
    if (last[at] == no_register) continue;
    for (const Register arg : action.args) {
      if (arg == no_register) continue;
      last[arg] = std::max(last[arg], arg < loop_start && loop_start < at ? loop_end : at);
    }
  }
  return last;
}

bool same_for_all(const Action& action, const Kernel& kernel, const std::vector<bool>& uniform) {
  switch (action.kind) {
    case Action::Kind::constant:
    case Action::Kind::size:
    case Action::Kind::table: return true;
    case Action::Kind::read: return kernel.accesses[action.immediate].strides.empty();
    case Action::Kind::compute:
      return std::all_of(action.args.begin(), action.args.end(),
                         [&](Register arg) { return uniform[arg]; });
    default: return false;
  }
}

double cost_of(const Action& action) {
  const Prim prim = action.operation.prim;
  return is_approximate(prim) ? 20 : prim == Prim::load ? 6 : 1;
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

  std::array<std::vector<std::size_t>, sizeof(Word) + 1> free_;
  std::size_t end_ = 0;
};

}  // namespace

Routine make_routine(const Kernel& kernel, const Kit& kit) {
  Translator translator(kernel, kit);
  std::vector<Action>& actions = translator.actions;
  Routine routine{.holders = std::move(translator.holders), .register_count = actions.size()};
  std::vector<Register> results = results_of(kernel);
  for (Register& result : results) result = routine.holders[result];
  for (std::size_t store = 0; store < kernel.stores.size(); ++store) {
    actions[results[store]].store = static_cast<std::int32_t>(store);
  }
  routine.cost = 4.0 * results.size();

  const std::vector<Register> last_use = find_last_uses(actions, results);
  std::vector<std::vector<Register>> expiring(actions.size() + 1);
  std::vector<bool> uniform(actions.size());
  Places places;
  double rounds = 1;
  for (Action& action : actions) {
    const Register at = action.result;
    if (last_use[at] == no_register) continue;
    uniform[at] = same_for_all(action, kernel, uniform);
    if (uniform[at]) {
      action.place = action.kind == Action::Kind::table ? 0 : places.take_group(action.bytes);
      action.store = -1;
      routine.prologue.push_back(action);
      continue;
    }
    if (action.kind == Action::Kind::open_loop) rounds = action.immediate;
    if (action.kind == Action::Kind::close_loop) {
      rounds = 1;
      action.place = actions[action.args[0]].place;
    } else {
      // Never an operand's place: one that holds a single group is read again for every group.
      action.place = places.take_block(action.bytes);
      expiring[last_use[at]].push_back(at);
    }
    for (const Register expired : expiring[at]) places.release(actions[expired]);
    routine.cost += rounds * cost_of(action);
    routine.body.push_back(action);
  }
  routine.register_bytes = places.bytes();
  return routine;
}

}  // namespace perch::cpu
