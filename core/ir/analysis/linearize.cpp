#include "core/ir/analysis/linearize.h"

#include <algorithm>
#include <map>

#include "core/ir/loop.h"

namespace perch {
namespace {

class Linearizer {
 public:
  Linearizer(const ExprPool& pool, const IsLeaf& is_leaf, const Finish& finish)
      : pool_(pool), is_leaf_(is_leaf), finish_(finish) {}

  Linear run(const std::vector<ExprId>& roots) {
    emit_block(reachable(pool_, roots, is_leaf_));
    return std::move(linear_);
  }

 private:
  // Where a loop ends, and then its states.
  using Emitted = std::vector<Register>;

  // Emits those of `nodes` that belong to the innermost open loop, or to none if none is open.
  void emit_block(const std::vector<ExprId>& nodes) {
    std::map<std::vector<ExprId>, Emitted> loops;  // the results of one loop have equal operands
    for (const ExprId id : nodes) {
      const ExprNode& node = pool_[id];
      if (!belongs_here(node) || node.prim == Prim::loop_round || node.prim == Prim::loop_state) {
        continue;
      }
      if (node.prim != Prim::loop_result || is_leaf_(id)) {
        emit(id);
        continue;
      }
      Emitted& loop = loops[node.args];
      if (loop.empty()) loop = emit_loop(id);
      define(id,
             {node.prim, node.type, {loop[1 + parts_of_loop(node).result], loop[0], no_register}});
    }
  }

  [[nodiscard]] bool belongs_here(const ExprNode& node) const {
    return (open_.empty() || node.is_in_loop(open_.back())) &&
           std::ranges::all_of(node.loops,
                               [&](ExprId round) { return std::ranges::count(open_, round) > 0; });
  }

  Emitted emit_loop(ExprId result) {
    const LoopParts loop = parts_of_loop(pool_[result]);
    Emitted emitted{no_register};
    for (const ExprId state : loop.states) {
      emitted.push_back(
          define(state, {Prim::loop_state,
                         pool_[state].type,
                         {register_of(pool_[state].args[0]), no_register, no_register}}));
    }
    const Register round =
        define(loop.round, {Prim::loop_round,
                            Type::i32,
                            {register_of(pool_[loop.round].args[0]), no_register, no_register},
                            to_word(trip_count(pool_, loop.round))});

    open_.push_back(loop.round);
    const IsLeaf ends_walk = [&](ExprId id) {
      return !pool_[id].is_in_loop(loop.round) || is_leaf_(id);
    };
    // The exit comes first, so that an element that leaves does no more work.
    const std::vector<ExprId> test = reachable(pool_, {loop.until}, ends_walk);
    emit_block(test);
    Register last = no_register;
    if (pool_[loop.until].prim != Prim::constant || pool_[loop.until].immediate != 0) {
      last = append(
          result, {Prim::loop_exit, Type::boolean, {register_of(loop.until), round, no_register}});
    }
    std::vector<ExprId> rest = reachable(pool_, {loop.next.begin(), loop.next.end()}, ends_walk);
    std::erase_if(rest, [&](ExprId id) {
      return belongs_here(pool_[id]) && std::ranges::binary_search(test, id);
    });
    emit_block(rest);
    open_.pop_back();

    for (std::size_t at = 0; at < loop.states.size(); ++at) {
      last = append(result, {Prim::loop_next,
                             pool_[loop.next[at]].type,
                             {emitted[1 + at], register_of(loop.next[at]), last}});
    }
    emitted[0] = append(result, {Prim::loop_end, Type::boolean, {round, last, no_register}});
    if (!loop.filter.empty()) note_filter(loop.filter, round);
    return emitted;
  }

  // Rewriting may have taken a part out of the body, and the loop then runs as any other.
  void note_filter(std::span<const ExprId> parts, Register round) {
    if (!std::ranges::all_of(parts, [&](ExprId id) { return linear_.registers.contains(id); }))
      return;
    linear_.filters.push_back({round, register_of(parts[0]), register_of(parts[1]),
                               register_of(parts[2]), register_of(parts[3])});
  }

  void emit(ExprId id) {
    const ExprNode& node = pool_[id];
    Instruction step{.prim = node.prim, .type = node.type, .immediate = node.immediate};
    if (node.prim == Prim::call) {
      for (const ExprId arg : node.args) {
        step.args[0] = append(
            id, {Prim::argument, pool_[arg].type, {register_of(arg), step.args[0], no_register}});
      }
    } else if (!node.is_size_formula() && !is_leaf_(id)) {
      for (std::size_t arg = 0; arg < node.args.size(); ++arg)
        step.args[arg] = register_of(node.args[arg]);
    }
    finish_(id, step, linear_.program);
    define(id, step);
  }

  Register define(ExprId id, const Instruction& step) {
    return linear_.registers[id] = append(id, step);
  }

  Register append(ExprId source, const Instruction& step) {
    const auto at = next_id<Register>(linear_.program);
    linear_.program.push_back(step);
    linear_.sources.resize(linear_.program.size(), source);
    return at;
  }

  [[nodiscard]] Register register_of(ExprId id) const { return linear_.registers.at(id); }

  const ExprPool& pool_;
  const IsLeaf& is_leaf_;
  const Finish& finish_;
  Linear linear_;
  std::vector<ExprId> open_;  // the rounds of the loops around the next instruction
};

}  // namespace

Linear linearize(const ExprPool& pool, const std::vector<ExprId>& roots, const IsLeaf& is_leaf,
                 const Finish& finish) {
  return Linearizer(pool, is_leaf, finish).run(roots);
}

}  // namespace perch
