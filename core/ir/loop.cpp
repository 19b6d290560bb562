#include "core/ir/loop.h"

#include <algorithm>
#include <unordered_map>

#include "core/base/source.h"
#include "core/ir/walk.h"
#include "core/ir/window.h"

namespace perch {
namespace {

constexpr std::int64_t guessed_rounds = 16;

// The immediate of a round whose body is still being built. No other loop has it.
Word open_level(const ExprPool& pool) { return Word{1} << 32U | static_cast<Word>(pool.count()); }

// A loop that is being built.
class Region {
 public:
  Region(const Expr& count, const std::vector<Expr>& initial) : pool_(count.pool()) {
    if (count.rank() > 0 || !count.is_uniform() || !is_integer(count.type())) {
      fail("a loop's count must be one integer for the whole run");
    }
    round = {pool_, pool_.scalar(Prim::loop_round, Type::i32, {coerce(count, Type::i32).id()},
                                 open_level(pool_))};
    for (const Expr& value : initial) shape_ = broadcast_shapes(shape_, value.shape());
    for (const Expr& value : initial) {
      const ExprId start = broadcast_to(value, shape_).id();
      states.emplace_back(
          pool_,
          pool_.add({Prim::loop_state, value.type(), {start, round.id()}, states.size(), shape_}));
    }
  }

  std::vector<Expr> close(const LoopStep& step, const std::vector<Expr>& filter = {}) {
    if (step.next.size() != states.size()) fail_machine("a loop's step lacks a state");
    std::vector<ExprId> args{round.id(), truth(pool_, false).id()};
    if (step.until) args[1] = broadcast_to(cast(step.until, Type::boolean), shape_).id();
    for (const Expr& state : states) args.push_back(state.id());
    for (std::size_t at = 0; at < states.size(); ++at) {
      args.push_back(broadcast_to(cast(step.next[at], states[at].type()), shape_).id());
    }
    for (const Expr& part : filter) args.push_back(part.id());
    give_level(args);

    std::vector<Expr> results;
    for (const Expr& state : states) {
      const Word immediate = states.size() << 32U | results.size();
      results.emplace_back(pool_,
                           pool_.add({Prim::loop_result, state.type(), args, immediate, shape_}));
    }
    return results;
  }

  Expr round;
  std::vector<Expr> states;

 private:
  // Builds the region again with a round whose level is above that of every loop behind it. So
  // equal loops are one loop, and no loop can be taken for one around it, even after a view has
  // put the outer round into its index.
  void give_level(std::vector<ExprId>& args) {
    std::int32_t level = 0;
    for (const ExprId arg : args) level = std::max(level, pool_[arg].loop_level);
    const ExprId open = round.id();
    std::unordered_map<ExprId, ExprId> copies{
        {open, pool_.scalar(Prim::loop_round, Type::i32, pool_[open].args, level + 1)}};
    const auto is_outside = [&](ExprId id) { return !pool_[id].is_in_loop(open); };
    const std::int32_t owner = pool_.owner();
    substitute(pool_, reachable(pool_, args, is_outside), copies);
    pool_.set_owner(owner);
    for (ExprId& arg : args) arg = copies.at(arg);
  }

  ExprPool& pool_;
  Shape shape_;
};

}  // namespace

std::vector<Expr> loop(const Expr& count, const std::vector<Expr>& initial,
                       const std::function<LoopStep(const std::vector<Expr>&, const Expr&)>& step) {
  Region region(count, initial);
  return region.close(step(region.states, region.round));
}

Expr fold(std::int64_t rounds, const Expr& initial,
          const std::function<Expr(const Expr& state, const Expr& round)>& step) {
  if (rounds <= 0) return initial;
  Region region(number(initial.pool(), rounds), {initial});
  return region.close({{step(region.states[0], region.round)}})[0];
}

Expr causal_filter(const Expr& x, std::size_t axis, std::int64_t taps, Type type,
                   const std::function<Expr(const Expr& k)>& weight) {
  ExprPool& pool = x.pool();
  Region region(number(pool, taps), {broadcast_to(cast(number(pool, 0), type), x.shape())});
  std::vector<Expr> indices;
  for (std::size_t at = 0; at < x.rank(); ++at) indices.push_back(iota(pool, x.shape(), at));
  const Expr earlier = indices[axis] - region.round;
  indices[axis] = as_window(earlier, x.shape()[axis], Border::nearest);
  // An untyped table is converted once, on the host.
  const Expr sample = gather(x.untyped() ? cast(x, type) : x, indices);
  const Expr factor = cast(weight(region.round), type);
  const Expr& sum = region.states[0];
  const Expr added = apply(Prim::fma, {factor, cast(sample, type), sum});
  return region.close({{where(earlier < 0, sum, added)}}, {factor, sample})[0];
}

LoopParts parts_of_loop(const ExprNode& result) {
  const std::size_t count = result.immediate >> 32U;
  const std::span<const ExprId> rest = std::span(result.args).subspan(2);
  return {.round = result.args[0],
          .until = result.args[1],
          .states = rest.first(count),
          .next = rest.subspan(count, count),
          .filter = rest.subspan(2 * count),
          .result = from_word<std::uint32_t>(result.immediate)};
}

std::int64_t trip_count(const ExprPool& pool, ExprId round) {
  const ExprNode& count = pool[pool[round].args[0]];
  return count.is_size_formula() ? std::max(from_word<std::int32_t>(count.sample), 0)
                                 : guessed_rounds;
}

double executions(const ExprPool& pool, ExprId id) {
  double times = 1;
  for (const ExprId round : pool[id].loops) times *= static_cast<double>(trip_count(pool, round));
  return times;
}

}  // namespace perch
