#include "core/ir/value_guard.h"

#include <array>
#include <limits>
#include <map>

#include "core/ir/generated.h"
#include "core/ir/scalar/evaluate.h"

namespace perch {
namespace {

constexpr std::size_t most_steps = 512;

class ProgramWriter {
 public:
  explicit ProgramWriter(const ExprPool& pool) : pool_(pool) {
    first_entry_ = add({Prim::constant, Type::i64});
  }

  std::optional<Program> run(ExprId id) {
    const Register result = entry(id, first_entry_);
    if (result == no_register) return std::nullopt;
    add({Prim::cast, Type::i64, {result, no_register, no_register}});
    return std::move(program_);
  }

 private:
  Register add(const Instruction& step) {
    program_.push_back(step);
    return static_cast<Register>(program_.size() - 1);
  }

  // The element of a scalar or a vector at `position`.
  Register entry(ExprId id, Register position) {
    const ExprNode& node = pool_[id];
    if (node.shape.empty() || node.shape[0].is(1)) position = first_entry_;
    const auto [known, is_new] = written_.try_emplace({id, position}, no_register);
    if (is_new && written_.size() + 2 <= most_steps && node.shape.size() <= 1) {
      known->second = write(node, position);
    }
    return known->second;
  }

  Register write(const ExprNode& node, Register position) {
    if (is_generated(node)) return add({.immediate = node.sample});
    switch (node.prim) {
      case Prim::constant: return add({.type = node.type, .immediate = node.immediate});
      case Prim::iota: return add({Prim::cast, Type::i64, {position, no_register, no_register}});
      case Prim::parameter:
        if (!node.shape.empty() && node.shape[0].is(0)) return no_register;
        return add({Prim::load, node.type, {position, no_register, no_register}, node.immediate});
      case Prim::view:
      case Prim::gather:
        if (node.args.size() > 1) position = entry(node.args[1], position);
        return position == no_register ? no_register : entry(node.args[0], position);
      default: break;
    }
    if (!is_elementwise(node.prim) || node.prim == Prim::call) return no_register;
    Instruction step{node.prim, node.type};
    for (std::size_t at = 0; at < node.args.size(); ++at) {
      step.args[at] = entry(node.args[at], position);
      if (step.args[at] == no_register) return no_register;
    }
    return add(step);
  }

  const ExprPool& pool_;
  Program program_;
  Register first_entry_;
  std::map<std::pair<ExprId, Register>, Register> written_;
};

std::int64_t value_of(const Program& program, const ParameterData& data) {
  std::array<Word, most_steps> registers{};
  evaluate(program, registers, [&](const Instruction& load, std::int64_t entry) {
    return load_word(data(load.immediate), load.type, entry);
  });
  const auto value = from_word<std::int64_t>(registers[program.size() - 1]);
  const bool has_wrapped = value < 0 && program[program.back().args[0]].type == Type::u64;
  return has_wrapped ? std::numeric_limits<std::int64_t>::max() : value;
}

}  // namespace

std::optional<ValueGuard> guard_value(const ExprPool& pool, ExprId id, const ParameterData& data) {
  std::optional<Program> program = ProgramWriter(pool).run(id);
  if (!program) return std::nullopt;
  const std::int64_t planned = value_of(*program, data);
  return ValueGuard{std::move(*program), planned};
}

bool all_hold(const std::vector<ValueGuard>& guards, const ParameterData& data) {
  return std::ranges::all_of(guards, [&](const ValueGuard& guard) {
    return value_of(guard.program, data) == guard.planned;
  });
}

}  // namespace perch
