#include "backends/cpu/compile/translator.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "backends/cpu/compile/matcher.h"
#include "backends/cpu/compile/operation.h"
#include "core/base/types/types.h"

namespace perch::cpu {
namespace {

constexpr Word most_unrolled = 256;  // instructions

class Translator : Translation {
 public:
  Translator(const Kernel& kernel, const LoopSet& loops)
      : kernel_(kernel), body_(kernel.body), loops_(loops), matcher_(kernel) {}

  Translation run() {
    holders.resize(body_.size(), no_register);
    translate_all(Register{}, next_id<Register>(body_));
    return std::move(*this);
  }

 private:
  Register emit(Action::Kind kind, Type type, Word immediate, std::array<Register, 3> args) {
    const auto result = next_id<Register>(actions);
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

  Register constant(Type type, Word bits) {
    return leaf(Action::Kind::constant, {.type = type, .immediate = bits});
  }

  Register compute(Prim prim, Type type, Type operand, Register a, Register b, Register c) {
    const Register result = emit(Action::Kind::compute, type, 0, {a, b, c});
    actions.back().operation = find_operation(loops_, prim, type, operand);
    return result;
  }

  // A bool from memory may be any byte.
  Register normalised(Register value, Type type) {
    if (type != Type::boolean) return value;
    return compute(Prim::cast, type, Type::u8, value, value, value);
  }

  Register gather(const Instruction& load) {
    const auto [address, offset] = gather_address(body_, load.args[0]);
    const bool in_rows = kernel_.operands[load.immediate].row_width == row_channels &&
                         size_of(load.type) == 4 && body_[address].type == Type::i32 && offset >= 0;
    if (!in_rows || loops_.gather_rows == nullptr) {
      return look_up(load, address, offset);
    }
    const std::int64_t channel = offset % row_channels;
    const auto [row, is_new] =
        rows_.try_emplace({load.immediate, holders[address], offset - channel});
    if (is_new) {
      row->second = look_up(load, address, offset - channel);
      actions.back().operation.loop = loops_.gather_rows;
      actions.back().bytes *= row_channels;
    }
    return emit(Action::Kind::channel, load.type, channel, {row->second, no_register, no_register});
  }

  Register look_up(const Instruction& load, Register address, std::int64_t offset) {
    const Register table = leaf(Action::Kind::table, load);
    const Register at = holders[address];
    const Register result = compute(Prim::load, load.type, body_[address].type, table, at, at);
    actions.back().operation.offset = offset;
    return result;
  }

  std::optional<Register> as_idiom(Register id) {
    const std::optional<IdiomMatch> idiom = matcher_.find_idiom(loops_.idioms, id);
    if (!idiom) return {};
    const auto [a, b, c] = idiom->args;
    const Register result =
        emit(Action::Kind::compute, body_[id].type, 0, {holders[a], holders[b], holders[c]});
    actions.back().operation = idiom->operation;
    return result;
  }

  [[nodiscard]] Register before_cast(Register id) const {
    return body_[id].prim == Prim::cast ? body_[id].args[0] : id;
  }

  Register as_i64(Register id) {
    const Register value = holders[id];
    const Type type = body_[id].type;
    return type == Type::i64 ? value : compute(Prim::cast, Type::i64, type, value, value, value);
  }

  // An address in a loop, as `newest - round * stride`.
  struct Slope {
    Register newest;
    Register stride;
  };

  // What comes before the loop is the same in all of its rounds.
  std::optional<Slope> slope_of(Register address, const FilterParts& filter) {
    if (address == filter.row) return Slope{as_i64(filter.position), constant(Type::i64, 1)};
    const Prim prim = body_[address].prim;
    if (prim != Prim::add && prim != Prim::mul) return {};
    const auto [fixed, moving] = std::minmax(body_[address].args[0], body_[address].args[1]);
    if (fixed >= filter.round || (prim == Prim::mul && !matcher_.is_uniform(fixed))) return {};
    std::optional<Slope> slope = slope_of(moving, filter);
    if (!slope) return {};
    const Register by = as_i64(fixed);
    slope->newest = compute(prim, Type::i64, Type::i64, slope->newest, by, by);
    if (prim == Prim::mul)
      slope->stride = compute(prim, Type::i64, Type::i64, slope->stride, by, by);
    return slope;
  }

  // The whole loop as one action, if its weights and samples are evenly spaced in memory.
  std::optional<Register> as_filter(const FilterParts& filter, Type type) {
    const Instruction& weight = body_[before_cast(filter.weight)];
    const Instruction& sample = body_[filter.sample];
    if (sample.prim != Prim::load || weight.prim != Prim::load ||
        before_cast(weight.args[0]) != filter.round ||
        (weight.type != Type::f32 && weight.type != type)) {
      return {};
    }
    const FilterLoop loop = loops_.find_filter_loop(type, sample.type);
    const std::optional<Slope> slope = slope_of(sample.args[0], filter);
    if (loop == nullptr || !slope) return {};
    filters.push_back({loop, sample.immediate, weight.immediate, weight.type,
                       static_cast<std::int64_t>(body_[filter.round].immediate)});
    return emit(Action::Kind::filter, type, filters.size() - 1,
                {slope->newest, as_i64(filter.position), slope->stride});
  }

  Register elementwise(const Instruction& instruction) {
    auto [a, b, c] = instruction.args;
    if (b == no_register) b = a;
    if (c == no_register) c = b;
    const Type type = instruction.type;
    const Type operand = body_[c].type;
    if (instruction.prim == Prim::bitcast) return normalised(holders[a], type);
    const bool same_bits = type == operand || (is_integer(type) && !is_float(operand) &&
                                               size_of(type) == size_of(operand));
    if (instruction.prim == Prim::cast && same_bits) return holders[a];
    return compute(instruction.prim, type, operand, holders[a], holders[b], holders[c]);
  }

  Register call_twin(const Instruction& call) {
    TwinCall twin{kernel_.natives[call.immediate].get()};
    Register last = no_register;
    for (const Register value : arguments_of(body_, call)) {
      twin.arguments.push_back(holders[value]);
      last =
          emit(Action::Kind::argument, body_[value].type, 0, {holders[value], last, no_register});
    }
    calls.push_back(std::move(twin));
    const Register result =
        emit(Action::Kind::call, call.type, calls.size() - 1, {last, no_register, no_register});
    actions.back().operation = {.prim = call.prim, .type = call.type};
    return result;
  }

  struct LoopRange {
    Register round;
    Register body_end;
    std::span<const Instruction> updates;  // its `loop_next`s
  };

  // Written out, a short loop copies no state, and what follows from the round alone is uniform.
  void unroll(const LoopRange& loop) {
    for (Word round = 0; round < body_[loop.round].immediate; ++round) {
      holders[loop.round] = constant(Type::i32, round);
      translate_all(Register{loop.round + 1}, loop.body_end);
      std::vector<Register> next;
      for (const Instruction& update : loop.updates) next.push_back(holders[update.args[1]]);
      for (std::size_t at = 0; at < next.size(); ++at) holders[loop.updates[at].args[0]] = next[at];
    }
  }

  Register new_state(Type type, Register start) {
    return emit(Action::Kind::state, type, 0, {start, no_register, no_register});
  }

  void assign(Type type, Register state, Register value) {
    emit(Action::Kind::assign, type, 0, {state, value, no_register});
  }

  // A block goes on until all of its elements have left. Those that have keep their states.
  void repeat(const LoopRange& loop) {
    const auto first_state = next_id<Register>(actions);
    for (const Instruction& update : loop.updates) {
      holders[update.args[0]] = new_state(update.type, holders[update.args[0]]);
    }
    const Register exit = loop.updates.front().args[2];
    const Register left =
        exit != no_register ? new_state(Type::boolean, constant(Type::boolean, 0)) : no_register;
    const Register count = holders[body_[loop.round].args[0]];
    const Register round = holders[loop.round] =
        emit(Action::Kind::open_loop, Type::i32, body_[loop.round].immediate,
             {count, no_register, no_register});
    if (exit != no_register) {
      translate_all(Register{loop.round + 1}, exit);
      const Register leaves = holders[body_[exit].args[0]];
      assign(Type::boolean, left,
             compute(Prim::bit_or, Type::boolean, Type::boolean, left, leaves, leaves));
      emit(Action::Kind::leave_loop, Type::boolean, 0, {left, round, no_register});
    }
    translate_all(Register{std::max(exit, loop.round) + 1}, loop.body_end);

    std::vector<Register> next;
    for (const Instruction& update : loop.updates) {
      Register value = holders[update.args[1]];
      if (exit != no_register) {
        value =
            compute(Prim::select, update.type, update.type, left, holders[update.args[0]], value);
      }
      // A state that another takes on must be set aside before it changes.
      next.push_back(value >= first_state && value < round ? new_state(update.type, value) : value);
    }
    for (std::size_t at = 0; at < next.size(); ++at) {
      assign(loop.updates[at].type, holders[loop.updates[at].args[0]], next[at]);
    }
    emit(Action::Kind::close_loop, Type::boolean, 0, {round, count, no_register});
    rows_.clear();
  }

  // Leaves the last value of each state in its holder, and gives the loop's end.
  Register translate_loop(Register round) {
    const Register end = end_of_loop(body_, round);
    Register body_end = end;
    while (body_[body_end - 1].prim == Prim::loop_next) --body_end;
    const LoopRange loop{round, body_end, std::span(body_).subspan(body_end, end - body_end)};

    const auto filter = std::ranges::find(kernel_.filters, round, &FilterParts::round);
    const Instruction& first = loop.updates.front();
    if (const auto sum =
            filter != kernel_.filters.end() ? as_filter(*filter, first.type) : std::nullopt) {
      holders[first.args[0]] = *sum;
    } else if (is_plain_loop(body_, round) &&
               body_[round].immediate * (end - round) <= most_unrolled) {
      unroll(loop);
    } else {
      repeat(loop);
    }
    return end;
  }

  void translate_all(Register first, Register end) {
    for (Register id = first; id < end; ++id) {
      if (body_[id].prim == Prim::loop_round) {
        id = translate_loop(id);
      } else {
        holders[id] = translate(id);
      }
    }
  }

  Register translate(Register id) {
    const Instruction& instruction = body_[id];
    const Type type = instruction.type;
    switch (instruction.prim) {
      case Prim::constant: return leaf(Action::Kind::constant, instruction);
      case Prim::size: return leaf(Action::Kind::size, instruction);
      case Prim::coordinate: return leaf(Action::Kind::coordinate, instruction);
      case Prim::read: return normalised(leaf(Action::Kind::read, instruction), type);
      case Prim::load:
        if (is_all_of_table(body_, id)) return leaf(Action::Kind::table, instruction);
        return normalised(gather(instruction), type);
      case Prim::any_index:
      case Prim::argument: return no_register;
      case Prim::call: return call_twin(instruction);
      case Prim::loop_state:
      case Prim::loop_result: return holders[instruction.args[0]];
      default: break;
    }
    const std::optional<Register> result = as_idiom(id);
    return result ? *result : elementwise(instruction);
  }

  const Kernel& kernel_;
  const Program& body_;
  const LoopSet& loops_;
  Matcher matcher_;
  // The gathers of whole rows, by operand, address and offset.
  std::map<std::tuple<Word, Register, std::int64_t>, Register> rows_;
};

}  // namespace

Translation translate(const Kernel& kernel, const LoopSet& loops) {
  return Translator(kernel, loops).run();
}

}  // namespace perch::cpu
