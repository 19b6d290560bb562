#include "planner/arrays/reduced_filters.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/ir/analysis/footprint.h"
#include "core/ir/loop.h"
#include "planner/plan/size_class.h"

namespace perch::planner {
namespace {

// Reading so many, with their borders, takes as long as storing an element and loading it again.
constexpr double many_neighbours = 9;

// The neighbours behind each element of an array.
struct Neighbours {
  std::map<ExprId, double> by_view;  // only until there are many
  ExprId filter = no_expr;           // the array to store: the first that has them all

  [[nodiscard]] double count() const {
    double sum = 0;
    for (const auto& [view, count] : by_view) sum += count;
    return sum;
  }
};

class ReducedFilters {
 public:
  ReducedFilters(const Problem& problem, const std::vector<Traits>& traits,
                 std::vector<Timing> timings)
      : problem_(problem), pool_(problem.pool), traits_(traits), timings_(std::move(timings)) {
    for (const TypedOutput& output : problem.typed.outputs) outputs_.insert(output.expr.id());
  }

  std::vector<Timing> run() {
    for (ExprId id{}; id < std::ssize(timings_); ++id) {
      const ExprNode& node = pool_[id];
      if (!traits_[id].live) continue;
      if (is_whole_array_step(node.prim)) {
        for (const ExprId arg : node.args) store_filter_behind(arg);
      } else if (node.variation == Variation::element && !is_kept(id)) {
        Neighbours own =
            node.prim == Prim::view || node.prim == Prim::gather ? of_view(id) : of_operands(id);
        if (!own.by_view.empty()) neighbours_[id] = std::move(own);
      }
    }
    return std::move(timings_);
  }

 private:
  [[nodiscard]] bool is_kept(ExprId id) const { return timings_[id].keep == Timing::Keep::for_all; }

  [[nodiscard]] const Neighbours* behind(ExprId id) const {
    const auto found = neighbours_.find(id);
    return found == neighbours_.end() || is_kept(found->second.filter) ? nullptr : &found->second;
  }

  [[nodiscard]] bool only_shifts(const ExprNode& view) const {
    const Footprint reaches = footprint(pool_, view, 0);
    for (std::size_t axis = 0; axis < reaches.size(); ++axis) {
      const std::optional<Reach>& reach = reaches[axis];
      if (!reach || reach->axis != axis || reach->step != 1) return false;
    }
    return true;
  }

  [[nodiscard]] Neighbours of_view(ExprId id) const {
    const ExprNode& view = pool_[id];
    const ExprNode& source = pool_[view.args[0]];
    if (source.variation != Variation::element || !only_shifts(view)) return {};
    const Neighbours* own = behind(view.args[0]);
    if (view.shape.size() != source.shape.size()) {
      const bool adds_channels = without_channels(view.shape) == source.shape;
      return adds_channels && own != nullptr ? *own : Neighbours();
    }
    const double rounds = executions(pool_, id) / std::max(executions(pool_, view.args[0]), 1.0);
    return {{{id, rounds * (own != nullptr ? own->count() : 1)}}, id};
  }

  [[nodiscard]] Neighbours of_operands(ExprId id) const {
    const ExprNode& node = pool_[id];
    Neighbours all;
    for (const ExprId arg : node.args) {
      const Neighbours* own = behind(arg);
      if (own == nullptr) continue;
      if (all.count() < many_neighbours)
        all.by_view.insert(own->by_view.begin(), own->by_view.end());
      all.filter = all.filter == no_expr || all.filter == own->filter ? own->filter : id;
    }
    if (all.filter == no_expr) return all;
    const ExprNode& filter = pool_[all.filter];
    // An output is stored anyway, and a narrower type takes less.
    const bool is_better = outputs_.contains(id) || size_of(node.type) < size_of(filter.type);
    const bool is_in_place = is_elementwise(node.prim) && node.shape == filter.shape;
    if (filter.in_loop() || (is_better && is_in_place && !outputs_.contains(all.filter)))
      all.filter = id;
    return all;
  }

  void store_filter_behind(ExprId operand) {
    const Neighbours* own = behind(operand);
    if (own == nullptr || own->count() < many_neighbours) return;
    const ExprId id = own->filter;
    const SizeClass size = problem_.size_class;
    const bool pays =
        problem_.target.is_gpu
            ? problem_.suits_window(without_channels(pool_[id].shape), typical_length(size))
            : size != SizeClass::small;
    // Broadcasting may have made it far larger than any input.
    const bool fits =
        element_count(pool_[id].shape).sample() / most_channels <= problem_.longest_input;
    if (!pays || !fits || !is_storable(problem_, traits_[id], id) || is_kept(operand)) return;
    timings_[id].keep = Timing::Keep::for_all;
    timings_[id].reason = "it reads many neighbours, which a reduction or a scan cannot share";
  }

  const Problem& problem_;
  ExprPool& pool_;
  const std::vector<Traits>& traits_;
  std::vector<Timing> timings_;
  std::set<ExprId> outputs_;
  std::map<ExprId, Neighbours> neighbours_;
};

}  // namespace

std::vector<Timing> store_reduced_filters(const Problem& problem, const std::vector<Traits>& traits,
                                          std::vector<Timing> timings) {
  return ReducedFilters(problem, traits, std::move(timings)).run();
}

}  // namespace perch::planner
