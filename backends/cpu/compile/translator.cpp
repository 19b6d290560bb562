#include "backends/cpu/compile/translator.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "backends/cpu/compile/matcher.h"
#include "backends/cpu/compile/operation.h"
#include "core/base/types.h"

namespace perch::cpu {
namespace {

constexpr Word most_unrolled = 256;  // instructions

class Translator : Translation {
 public:
  Translator(const Kernel& kernel, const LoopSet& loops)
      : kernel_(kernel), body_(kernel.body), loops_(loops), matcher_(kernel) {}

  Translation run() {
    for (Register id = 0; id < std::ssize(body_); ++id) holders.push_back(translate(id));
    return std::move(*this);
  }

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
    actions.back().operation = find_operation(loops_, prim, type, operand);
    return result;
  }

  // A bool from memory may be any byte.
  Register normalised(Register value, Type type) {
    if (type != Type::boolean) return value;
    return compute(Prim::cast, type, Type::u8, value, value, value);
  }

  // Constants that are added to the address move into the gather, so neighbours share the rest.
  Register gather(const Instruction& load) {
    Register address = load.args[0];
    const Type index = body_[address].type;
    std::int64_t offset = 0;
    while (body_[address].prim == Prim::add) {
      Register rest = body_[address].args[0];
      Register fixed = body_[address].args[1];
      if (body_[rest].prim == Prim::constant) std::swap(rest, fixed);
      if (body_[fixed].prim != Prim::constant) break;
      offset += from_word<std::int64_t>(convert(body_[fixed].immediate, index, Type::i64));
      address = rest;
    }
    // A byte or a u16 needs no widening to be an address.
    if (body_[address].prim == Prim::cast) {
      const Type narrow = body_[body_[address].args[0]].type;
      if (narrow == Type::u8 || narrow == Type::u16) address = body_[address].args[0];
    }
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
    for (const Idiom& idiom : loops_.idioms) {
      if (idiom.type != body_[id].type) continue;
      const std::optional<Match> match = matcher_.match(idiom.form, id);
      if (!match) continue;
      std::array<Register, 3> args{};
      bool has_types = true;
      for (int k = 0; k < 3; ++k) {
        const Register operand = (*match)["abc"[k]];
        args[k] = operand == no_register ? args[k - 1] : holders[operand];
        has_types &= operand == no_register || body_[operand].type == idiom.operands[k];
      }
      if (!has_types) continue;
      const Register result = emit(Action::Kind::compute, idiom.type, 0, args);
      Operation& operation = actions.back().operation = {idiom.loop, body_[id].prim, idiom.type};
      for (int k = 0; k < 2; ++k) {
        const Register constant = (*match)["KL"[k]];
        if (constant != no_register) operation.constants[k] = body_[constant].immediate;
      }
      return result;
    }
    return {};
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

  // `earlier` is `position - round`. What comes before `loop` is the same in all rounds.
  std::optional<Slope> slope_of(Register address, Register earlier, Register position,
                                Register loop) {
    if (const auto start = matcher_.match("max e 0", address); start && (*start)['e'] == earlier) {
      const Instruction one{.type = Type::i64, .immediate = 1};
      return Slope{as_i64(position), leaf(Action::Kind::constant, one)};
    }
    const Prim prim = body_[address].prim;
    if (prim != Prim::add && prim != Prim::mul) return {};
    const auto [fixed, moving] = std::minmax(body_[address].args[0], body_[address].args[1]);
    if (fixed >= loop || (prim == Prim::mul && !matcher_.is_uniform(fixed))) return {};
    std::optional<Slope> slope = slope_of(moving, earlier, position, loop);
    if (!slope) return {};
    const Register by = as_i64(fixed);
    slope->newest = compute(prim, Type::i64, Type::i64, slope->newest, by, by);
    if (prim == Prim::mul)
      slope->stride = compute(prim, Type::i64, Type::i64, slope->stride, by, by);
    return slope;
  }

  // A loop that adds up weighted samples, from an element's own back to the start of its axis.
  std::optional<Register> as_filter(const Instruction& fold) {
    const Register state = fold.args[0];
    const Register round = state + 1;
    const auto sum = matcher_.match("select lt e 0 s fma w x s", fold.args[1]);
    if (!sum || (*sum)['s'] != state || !matcher_.match("0", body_[state].args[0])) return {};
    const auto earlier = matcher_.match("sub p r", (*sum)['e']);
    if (!earlier || before_cast((*earlier)['r']) != round) return {};
    const Register position = (*earlier)['p'];
    const Instruction& weight = body_[before_cast((*sum)['w'])];
    const Instruction& sample = body_[before_cast((*sum)['x'])];
    if (body_[position].prim != Prim::coordinate || position > state || sample.prim != Prim::load ||
        weight.prim != Prim::load || weight.args[0] != round ||
        (weight.type != Type::f32 && weight.type != fold.type)) {
      return {};
    }
    const FilterLoop loop = loops_.find_filter_loop(fold.type, sample.type);
    const std::optional<Slope> slope = slope_of(sample.args[0], (*sum)['e'], position, state);
    if (loop == nullptr || !slope) return {};
    filters.push_back({loop, sample.immediate, weight.immediate, weight.type,
                       static_cast<std::int64_t>(body_[state].immediate)});
    return emit(Action::Kind::filter, fold.type, filters.size() - 1,
                {slope->newest, as_i64(position), slope->stride});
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

  // Written out, a short loop copies no state, and what follows from the round alone is uniform.
  Register unrolled(Register fold) {
    const auto [state, next, unused] = body_[fold].args;
    holders[state] = holders[body_[state].args[0]];
    for (Word round = 0; round < body_[state].immediate; ++round) {
      holders[state + 1] = leaf(Action::Kind::constant, {.type = Type::i32, .immediate = round});
      for (Register id = state + 2; id < fold; ++id) holders[id] = translate(id);
      holders[state] = holders[next];
    }
    return holders[state];
  }

  Register close(Register id) {
    const auto [state, next, unused] = body_[id].args;
    const Word rounds = body_[state].immediate;
    rows_.clear();
    if (const std::optional<Register> result = as_filter(body_[id])) return *result;
    if (rounds * (id - state) <= most_unrolled) return unrolled(id);
    emit(Action::Kind::close_loop, body_[id].type, rounds,
         {holders[state], holders[next], no_register});
    return holders[state];
  }

  Register translate(Register id) {
    using enum Action::Kind;
    const Instruction& instruction = body_[id];
    const Type type = instruction.type;
    switch (instruction.prim) {
      case Prim::constant: return leaf(constant, instruction);
      case Prim::size: return leaf(size, instruction);
      case Prim::coordinate: return leaf(coordinate, instruction);
      case Prim::read: return normalised(leaf(read, instruction), type);
      case Prim::load: return normalised(gather(instruction), type);
      case Prim::fold_state:
        return emit(open_loop, type, instruction.immediate,
                    {holders[instruction.args[0]], no_register, no_register});
      case Prim::fold_index: return leaf(round, instruction);
      case Prim::fold: return close(id);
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
