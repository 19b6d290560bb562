#include "planner/arrays/schedule.h"

#include <algorithm>
#include <limits>

namespace perch::planner {
namespace {

using Keep = Timing::Keep;

// In additions for each element: what is worth a trip through the cache, and through memory.
constexpr double worth_storing_for_broadcast = 16;
constexpr double worth_storing_between_stages = 96;

// Whether `user` reads each element of `operand` many times.
bool is_widely_broadcast(const Shape& operand, const Shape& user) {
  constexpr std::int64_t many = 16;
  std::int64_t repeats = 1;
  for (std::size_t back = 1; back <= user.size(); ++back) {
    const Size& full = user[user.size() - back];
    if (back <= operand.size() && !is_stretched(operand[operand.size() - back], full)) continue;
    if (!full.is_fixed()) return true;
    repeats *= full.sample();
  }
  return repeats >= many;
}

class Scheduler {
 public:
  Scheduler(const Planning& planning, const std::vector<Traits>& traits)
      : planning_(planning), pool_(planning.pool), traits_(traits), timings_(traits.size()) {
    for (ExprId id{}; id < std::ssize(traits); ++id) {
      if (traits[id].live) live_.push_back(id);
    }
  }

  std::vector<Timing> run() {
    for (const ExprId id : live_) store_what_is_needed_whole(id);
    for (const ExprId id : live_) timings_[id].stage = earliest_stage(id);
    keep_repeated_work();
    return std::move(timings_);
  }

 private:
  [[nodiscard]] bool is_storable(ExprId id) const {
    return (traits_[id].cost > 0 || planning_.table_defined_by(id)) && !pool_[id].in_loop() &&
           !pool_[id].shape.empty();
  }

  // Uniform arrays are left to the host where they suit it, and inline if hoisting is off.
  void store_ahead(ExprId id) {
    const bool uniform = pool_[id].variation <= Variation::uniform;
    const bool inlined =
        uniform && !planning_.request.passes.hoist && !planning_.table_defined_by(id);
    if (is_storable(id) && !inlined && !suits_host(planning_, traits_[id], id)) {
      timings_[id].keep = Keep::for_all;
    }
  }

  void store_what_is_needed_whole(ExprId id) {
    const ExprNode& node = pool_[id];
    if (is_whole_array_step(node.prim)) timings_[id].keep = Keep::for_all;
    if (is_algorithm(node.prim)) {
      for (const ExprId arg : node.args) {
        const ExprId source = behind_reshapes(pool_, arg);
        const bool in_memory = pool_[source].prim == Prim::input &&
                               planning_.plan.ports[pool_[source].immediate].dense;
        if (!in_memory) timings_[source].keep = Keep::for_all;
      }
    } else if (node.prim == Prim::gather) {
      store_ahead(node.args[0]);
    } else if (is_elementwise(node.prim)) {
      for (const ExprId arg : node.args) {
        const bool uniform = pool_[arg].variation <= Variation::uniform;
        const double least =
            uniform && is_fixed(pool_[arg].shape) ? 1 : worth_storing_for_broadcast;
        if (traits_[arg].cost >= least && !traits_[arg].grown &&
            is_widely_broadcast(pool_[arg].shape, node.shape)) {
          store_ahead(arg);
        }
      }
    }
    if (planning_.table_defined_by(id)) store_ahead(id);
    if (!planning_.request.passes.fuse && planning_.is_named_node(id) &&
        node.variation == Variation::element && is_storable(id)) {
      timings_[id].keep = Keep::for_all;
    }
  }

  [[nodiscard]] std::int32_t readable_from(ExprId id) const {
    return timings_[id].stage + (timings_[id].keep == Keep::for_all ? 1 : 0);
  }

  [[nodiscard]] std::int32_t earliest_stage(ExprId id) const {
    const ExprNode& node = pool_[id];
    if (node.prim == Prim::length) return earliest_stage(compress_behind(pool_, id)) + 1;
    std::int32_t stage = 0;
    for (const ExprId arg : node.args) {
      const bool as_is = is_algorithm(node.prim);
      stage = std::max(stage, readable_from(as_is ? behind_reshapes(pool_, arg) : arg));
    }
    for (const Size& extent : node.shape) {
      if (is_late(extent) && node.prim != Prim::compress) {
        stage = std::max(stage, timings_[extent.id(pool_)].stage);
      }
    }
    return stage;
  }

  // Walks from the outputs back, tracking the stages in which each expression would be computed.
  void keep_repeated_work() {
    struct Stages {
      std::int32_t first = std::numeric_limits<std::int32_t>::max();
      std::int32_t last = -1;
    };
    std::vector<Stages> computed_in(timings_.size());
    for (const TypedOutput& output : planning_.typed.outputs) {
      Timing& timing = timings_[output.expr.id()];
      if (timing.keep == Keep::nothing) timing.keep = Keep::for_later;
    }
    for (auto id = live_.rbegin(); id != live_.rend(); ++id) {
      Timing& timing = timings_[*id];
      Stages& stages = computed_in[*id];
      if (timing.keep == Keep::nothing && stages.last > stages.first && is_storable(*id) &&
          traits_[*id].cost >= worth_storing_between_stages && !traits_[*id].grown &&
          pool_[*id].variation == Variation::element) {
        timing = {Keep::for_later, stages.first};
      }
      if (timing.keep != Keep::nothing) stages = {timing.stage, timing.stage};
      for (const ExprId arg : pool_[*id].args) {
        computed_in[arg] = {std::min(computed_in[arg].first, stages.first),
                            std::max(computed_in[arg].last, stages.last)};
      }
    }
  }

  const Planning& planning_;
  ExprPool& pool_;
  const std::vector<Traits>& traits_;
  std::vector<Timing> timings_;
  std::vector<ExprId> live_;
};

}  // namespace

ExprId behind_reshapes(const ExprPool& pool, ExprId id) {
  while (pool[id].prim == Prim::reshape) id = pool[id].args[0];
  return id;
}

std::vector<Timing> schedule(const Planning& planning, const std::vector<Traits>& traits) {
  return Scheduler(planning, traits).run();
}

}  // namespace perch::planner
