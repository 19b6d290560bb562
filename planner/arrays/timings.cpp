#include "planner/arrays/timings.h"

#include <algorithm>
#include <limits>

#include "core/ir/generated.h"
#include "core/ir/loop.h"
#include "core/ir/native/native_op.h"
#include "core/ir/walk.h"
#include "planner/arrays/reduced_filters.h"
#include "planner/arrays/repeats.h"

namespace perch::planner {
namespace {

using Keep = Timing::Keep;

// In additions for each element: what is worth a trip through memory.
constexpr double worth_storing_between_levels = 96;

// Whether `user` reads each element of `operand` many times. Its planes are computed side by side.
bool is_widely_broadcast(const Shape& operand, const Shape& user,
                         std::optional<std::size_t> planes_axis) {
  constexpr std::int64_t many = 16;
  std::int64_t repeats = 1;
  for (std::size_t back = 1; back <= user.size(); ++back) {
    const Size& full = user[user.size() - back];
    if (back <= operand.size() && !is_stretched(operand[operand.size() - back], full)) continue;
    if (!full.is_fixed() && planes_axis != user.size() - back) return true;
    repeats *= full.sample();
  }
  return repeats >= many;
}

// Whether it would cost a CPU divisions for each element, as it regroups short rows of a view. Its
// operand is then better stored, which that back end does within the cache.
bool regroups_short_rows(const Problem& problem, const std::vector<Traits>& traits, ExprId id) {
  constexpr std::int64_t long_row = 128;
  constexpr std::int64_t most_growth = 8;
  const ExprNode& node = problem.pool[id];
  const ExprId source = behind_reshapes(problem.pool, id);
  const Shape& shape = problem.pool[source].shape;
  return !problem.target.is_gpu && problem.size_class != SizeClass::small && source != id &&
         traits[source].mixes_channels && node.variation == Variation::element && !node.in_loop() &&
         shape.size() > 1 && !node.shape.empty() && shape.back().sample() < long_row &&
         shape.back().sample() != node.shape.back().sample() &&
         element_count(shape).sample() / most_growth <= problem.longest_input;
}

// Whether it is a view whose pixels stay where they are.
bool moves_only_channels(const ExprPool& pool, const ExprNode& node) {
  if (node.prim != Prim::view) return false;
  const Shape pixels = without_channels(pool[node.args[0]].shape);
  for (std::size_t axis = 0; axis < pixels.size(); ++axis) {
    const ExprNode& index = pool[node.args[1 + axis]];
    if (index.prim != Prim::iota || index.immediate != axis || index.shape != node.shape)
      return false;
  }
  return true;
}

// Whether a lookup reads fewer elements of a generated array than it would take to fill it.
bool picks_few_generated(const ExprPool& pool, ExprId gather) {
  const ExprNode& source = pool[pool[gather].args[0]];
  const auto count = [](const ExprNode& node) {
    return static_cast<double>(element_count(node.shape).sample());
  };
  return source.variation != Variation::element && has_generated_axis(source.shape) &&
         count(pool[gather]) * executions(pool, gather) < count(source);
}

class TimingFinder {
 public:
  TimingFinder(const Problem& problem, const std::vector<Traits>& traits)
      : problem_(problem), pool_(problem.pool), traits_(traits), timings_(traits.size()) {
    for (ExprId id{}; id < std::ssize(traits); ++id) {
      if (traits[id].live) live_.push_back(id);
    }
  }

  std::vector<Timing> run() {
    for (const ExprId id : live_) store_what_is_needed_whole(id);
    timings_ = store_reduced_filters(problem_, traits_, std::move(timings_));
    timings_ = store_costly_repeats(problem_, traits_, std::move(timings_));
    for (const ExprId id : live_) timings_[id].level = earliest_level(id);
    if (problem_.target.is_gpu && problem_.request.passes.fuse) {
      for (const TypedOutput& output : problem_.typed.outputs) join_sources(output.expr.id());
    }
    keep_repeated_work();
    return std::move(timings_);
  }

 private:
  // Uniform arrays are left to the host where they suit it, and inline if hoisting is off.
  void store_ahead(ExprId id, std::string_view reason = "") {
    const bool uniform = pool_[id].variation <= Variation::uniform;
    const bool inlined = uniform && !problem_.request.passes.hoist &&
                         !problem_.table_defined_by(id) && !is_stored(pool_[id]);
    if (is_storable(problem_, traits_[id], id) && !inlined &&
        !suits_host(problem_, traits_[id], id)) {
      timings_[id].keep = Keep::for_all;
      if (!uniform) timings_[id].reason = reason;
    }
  }

  void store_dense(ExprId array) {
    const ExprId source = behind_reshapes(pool_, array);
    const bool in_memory =
        pool_[source].prim == Prim::input && problem_.is_dense_port(pool_[source].immediate);
    if (!in_memory) timings_[source].keep = Keep::for_all;
  }

  void store_what_is_needed_whole(ExprId id) {
    const ExprNode& node = pool_[id];
    if (is_whole_array_step(node.prim)) timings_[id].keep = Keep::for_all;
    if (problem_.is_device_step(node)) {
      for (const ExprId arg : operands_read(node)) store_dense(arg);
    } else if (is_all_of_table(pool_, node)) {
      const ExprId table = behind_reshapes(pool_, node.args[0]);
      if (pool_[table].prim != Prim::parameter && !suits_host(problem_, traits_[table], table)) {
        store_dense(table);
      }
    } else if (node.prim == Prim::gather) {
      const bool is_data = pool_[node.args[0]].variation == Variation::element;
      if ((!is_data || !reads_nearby(pool_, node)) && !picks_few_generated(pool_, id)) {
        store_ahead(node.args[0], "a lookup may read any of its elements");
      }
    } else if (is_elementwise(node.prim)) {
      for (const ExprId arg : node.args) {
        const bool uniform = pool_[arg].variation <= Variation::uniform;
        const double least =
            uniform && is_fixed(pool_[arg].shape) ? 1 : worth_storing_for_broadcast;
        if (traits_[arg].cost >= least && !traits_[arg].grown &&
            is_widely_broadcast(pool_[arg].shape, node.shape, traits_[id].planes_axis)) {
          store_ahead(arg, "each of its elements is broadcast to many");
        }
      }
    }
    if (problem_.table_defined_by(id) || is_stored(node)) store_ahead(id);
    if (!problem_.request.passes.fuse && problem_.node_defined_by(id) &&
        node.variation == Variation::element && is_storable(problem_, traits_[id], id)) {
      timings_[id].keep = Keep::for_all;
    }
    if (regroups_short_rows(problem_, traits_, id)) {
      timings_[behind_reshapes(pool_, id)].keep = Keep::for_all;
    }
  }

  [[nodiscard]] std::int32_t readable_from(ExprId id) const {
    return timings_[id].level + (timings_[id].keep == Keep::for_all ? 1 : 0);
  }

  [[nodiscard]] std::int32_t earliest_level(ExprId id) const {
    const ExprNode& node = pool_[id];
    if (node.prim == Prim::length) return earliest_level(compress_behind(pool_, id)) + 1;
    std::int32_t level = 0;
    for (const ExprId arg : node.args) {
      const bool as_is = problem_.is_device_step(node);
      level = std::max(level, readable_from(as_is ? behind_reshapes(pool_, arg) : arg));
    }
    for (const Size& extent : node.shape) {
      if (is_late(extent) && node.prim != Prim::compress) {
        level = std::max(level, timings_[extent.id(pool_)].level);
      }
    }
    return level;
  }

  // An output that reads stored arrays only at its own position need not wait for them. Their
  // kernel has each element at hand, and stores the output too.
  void join_sources(ExprId output) {
    const std::int32_t level = timings_[output].level;
    if (level == 0 || timings_[output].keep != Keep::nothing || timings_[output].joins_sources)
      return;
    const Shape domain = without_channels(pool_[output].shape);
    const auto is_settled = [&](ExprId id) {
      return readable_from(id) < level || timings_[id].keep == Keep::for_all;
    };
    std::vector<ExprId> waiting = reachable(pool_, {output}, is_settled);
    std::erase_if(waiting, [&](ExprId id) { return readable_from(id) < level; });
    const auto is_at_hand = [&](ExprId id) {
      const ExprNode& node = pool_[id];
      return node.variation == Variation::element && without_channels(node.shape) == domain &&
             !is_whole_array_step(node.prim) &&
             (is_settled(id) || is_elementwise(node.prim) || moves_only_channels(pool_, node));
    };
    if (!std::ranges::all_of(waiting, is_at_hand)) return;
    timings_[output].level = level - 1;
    timings_[output].joins_sources = true;
  }

  // Walks from the outputs back, tracking the levels in which each expression would be computed.
  void keep_repeated_work() {
    struct Levels {
      std::int32_t first = std::numeric_limits<std::int32_t>::max();
      std::int32_t last = -1;
    };
    std::vector<Levels> computed_in(timings_.size());
    for (const TypedOutput& output : problem_.typed.outputs) {
      Timing& timing = timings_[output.expr.id()];
      if (timing.keep == Keep::nothing) timing.keep = Keep::for_later;
    }
    for (auto id = live_.rbegin(); id != live_.rend(); ++id) {
      Timing& timing = timings_[*id];
      Levels& levels = computed_in[*id];
      if (timing.keep == Keep::nothing && levels.last > levels.first &&
          is_storable(problem_, traits_[*id], *id) &&
          traits_[*id].cost >= worth_storing_between_levels && !traits_[*id].grown &&
          pool_[*id].variation == Variation::element) {
        timing.keep = Keep::for_later;
        timing.level = levels.first;
        timing.reason = "it is too costly to compute again after a reduction";
      }
      if (timing.keep != Keep::nothing) levels = {timing.level, timing.level};
      for (const ExprId arg : pool_[*id].args) {
        computed_in[arg] = {std::min(computed_in[arg].first, levels.first),
                            std::max(computed_in[arg].last, levels.last)};
      }
    }
  }

  const Problem& problem_;
  ExprPool& pool_;
  const std::vector<Traits>& traits_;
  std::vector<Timing> timings_;
  std::vector<ExprId> live_;
};

}  // namespace

bool is_storable(const Problem& problem, const Traits& traits, ExprId id) {
  const ExprNode& node = problem.pool[id];
  return (traits.cost > 0 || problem.table_defined_by(id)) && !node.in_loop() &&
         !node.shape.empty();
}

Shape without_channels(Shape shape) {
  if (has_channels(shape)) shape.pop_back();
  return shape;
}

ExprId behind_reshapes(const ExprPool& pool, ExprId id) {
  while (pool[id].prim == Prim::reshape) id = pool[id].args[0];
  return id;
}

std::vector<Timing> find_timings(const Problem& problem, const std::vector<Traits>& traits) {
  return TimingFinder(problem, traits).run();
}

}  // namespace perch::planner
