#include "planner/chunks/cut_graph.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "core/ir/analysis/footprint.h"
#include "core/ir/recurrence.h"
#include "core/ir/window.h"
#include "planner/chunks/row_sizes.h"

namespace perch {
namespace {

bool is_trimmed(const Cut& cut, std::int64_t rows) {
  return Rate().times(cut.extent, rows) != cut.rate;
}

class Cutter {
 public:
  // Halos that wrap around are for a ring of `ring_rows`.
  Cutter(CutGraph& graph, const Rows& rows, std::int64_t ring_rows)
      : rows_(rows),
        ring_rows_(ring_rows),
        pool_(graph.pool()),
        cuts_(graph.cuts),
        sizes_(pool_, graph.request) {}

  void run() {
    cuts_.assign(pool_.count(), {});
    for (ExprId id{}; id < pool_.count(); ++id) classify(id);
  }

 private:
  void classify(ExprId id) {
    const ExprNode& node = pool_[id];
    Cut& cut = cuts_[id];
    if (node.is_size_formula() && !node.late) {
      if (sizes_.counts_rows(id) && rows_.open_ended) cut.obstacle = id;
      return;
    }
    cut.needs = node.args;
    if (node.prim == Prim::length) cut.needs.push_back(static_cast<ExprId>(node.immediate));
    cut.collected = node.prim == Prim::compress && cuts_[node.args[0]].axis != uncut &&
                    cuts_[node.args[0]].is_cut_as(cuts_[node.args[1]]);
    cut.merged = cut.collected;
    const bool is_local = cut.collected || (find_axis(node, cut) && follows_rows(node, cut));
    std::int64_t history = 0;
    std::int64_t ahead = 0;
    for (const ExprId need : cut.needs) {
      const Cut& from = cuts_[need];
      if (cut.obstacle == no_expr) cut.obstacle = from.obstacle;
      // Only an output can take an array whose length no pass was planned for.
      if (cut.obstacle == no_expr && from.collected) cut.obstacle = need;
      cut.pass = std::max(cut.pass, from.pass + (from.merged ? 1 : 0));
      if (from.merged) continue;
      history = std::max(history, from.history);
      ahead = std::max(ahead, from.ahead);
      cut.carries = std::max(cut.carries, from.carries);
    }
    // A position is invalid if any of its rows is.
    cut.history = whole_multiple(cut.history + history, cut.rate.rows);
    cut.ahead = whole_multiple(cut.ahead + ahead, cut.rate.rows);
    cut.carries += cut.carried ? 1 : 0;
    if (!is_local && cut.obstacle == no_expr) cut.obstacle = id;
  }

  bool find_axis(const ExprNode& node, Cut& cut) {
    for (std::size_t axis = 0; axis < node.shape.size(); ++axis) {
      const Size& size = node.shape[axis];
      if (size.is_fixed()) continue;
      const ExprId formula = size.id(pool_);
      if (pool_[formula].late) cut.needs.push_back(formula);
      if (!sizes_.counts_rows(formula)) continue;
      if (cut.axis != uncut || pool_[formula].late || size.sample() <= 0) return false;
      cut.axis = static_cast<int>(axis);
      cut.extent = size.sample();
      const std::int64_t rows = rows_.count;
      cut.rate = sizes_.rate(formula).value_or(Rate().times(cut.extent, rows).value_or(Rate()));
      // Where a slice of a pipe ends is not known.
      if (cut.rate.rows > rows || (rows_.open_ended && is_trimmed(cut, rows))) {
        cut.rate = {};
        return false;
      }
    }
    return true;
  }

  bool follows_rows(const ExprNode& node, Cut& cut) {
    if (node.args.empty()) return true;
    const Cut& source = cuts_[node.args[0]];
    const Shape& source_shape = pool_[node.args[0]].shape;
    const bool along_last = source.axis != uncut && source.axis + 1 == std::ssize(source_shape);
    switch (node.prim) {
      case Prim::view:
      case Prim::gather: return all_line_up(node, 1, cut) && selects_near_rows(node, cut);
      case Prim::reshape:
        return (source.axis == uncut) == (cut.axis == uncut) &&
               count_before(source_shape, source.axis) == count_before(node.shape, cut.axis) &&
               (cut.axis == uncut || source.rate.times(cut.extent, source.extent) == cut.rate);
      case Prim::length: return cuts_[node.immediate].axis == uncut;
      case Prim::reduce:
        cut.merged = source.axis != uncut && (reduction_of(node).axes >> source.axis & 1U) != 0;
        return cuts_[node.args.back()].axis == source.axis &&
               cuts_[node.args.back()].is_cut_as(source) && (cut.merged || source.is_cut_as(cut));
      case Prim::scan: cut.carried = along_last; return true;
      case Prim::recurrence: {
        const RecurrenceParts parts = parts_of_recurrence(node);
        cut.carried = cuts_[parts.value].axis == static_cast<int>(parts.axis);
        return cut.carried ? !parts.only_ends : all_line_up(node, 0, cut);
      }
      case Prim::bincount:
        cut.merged = source.axis != uncut;
        return cuts_[node.args.back()].axis == source.axis &&
               cuts_[node.args.back()].is_cut_as(source);
      case Prim::top:
      case Prim::sort: return !along_last;
      case Prim::compress: return source.axis == uncut && cuts_[node.args[1]].axis == uncut;
      default: return all_line_up(node, 0, cut);
    }
  }

  static std::int64_t count_before(const Shape& shape, int axis) {
    std::int64_t count = 1;
    for (int before = 0; before < axis; ++before) count *= shape[before].sample();
    return count;
  }

  // Whether an operand is cut as `node` is and read row for row, or is the same for all rows.
  [[nodiscard]] bool lines_up(const ExprNode& node, std::size_t operand, const Cut& cut) const {
    const Cut& own = cuts_[node.args[operand]];
    const Footprint reaches = footprint(pool_, node, operand);
    const auto follows_rows = [&](const std::optional<Reach>& reach) {
      return reach && static_cast<int>(reach->axis) == cut.axis;
    };
    if (own.axis == uncut) return std::ranges::none_of(reaches, follows_rows);
    return follows_rows(reaches[own.axis]) && own.is_cut_as(cut);
  }

  [[nodiscard]] bool all_line_up(const ExprNode& node, std::size_t first, const Cut& cut) const {
    for (std::size_t operand = first; operand < node.args.size(); ++operand) {
      if (!lines_up(node, operand, cut)) return false;
    }
    return true;
  }

  // Takes the halo of a view from its footprint.
  bool selects_near_rows(const ExprNode& node, Cut& cut) {
    const Cut& source = cuts_[node.args[0]];
    if (source.axis == uncut) return true;
    const std::optional<Reach> reach = footprint(pool_, node, 0)[source.axis];
    if (!reach || static_cast<int>(reach->axis) != cut.axis ||
        cut.rate.times(reach->step) != source.rate) {
      return false;
    }
    const std::optional<std::int64_t> low = distance(reach->low);
    const std::optional<std::int64_t> high = distance(reach->high);
    if (!low || !high || *low >= source.extent) return false;
    std::int64_t before = std::max<std::int64_t>(-*low, 0);
    std::int64_t after = std::max<std::int64_t>(*high + 1 - reach->step, 0);

    // A chunk has its own border, so it needs only the window's offset.
    ExprId& row = cut.needs[source.axis + 1];
    const bool is_window = pool_[row].prim == Prim::window;
    if (is_window) row = parts_of_window(pool_, pool_[row]).offset.id();
    const std::int64_t past_end = (cut.extent - 1) * reach->step - (source.extent - 1);
    if (past_end > 0) {
      // The footprint does not speak for these positions, unless all have the same offsets.
      if (!is_window || !pool_[row].shape.empty()) return false;
      before = std::max(before, 2 * past_end + std::max<std::int64_t>(*high, 0));
    }
    cut.wraps = reach->wraps;
    if (cut.wraps) {
      if (rows_.open_ended || std::max({-*low, past_end + *high}) > source.extent) return false;
      // The way round the ring also leads over the rows that the source lacks.
      const std::int64_t gap = source.rate.positions_in(ring_rows_) - source.extent;
      before += *low < 0 ? gap : 0;
      after += past_end + *high > 0 ? gap : 0;
    } else if (past_end <= 0) {
      before = std::min(before, source.extent);
      after = std::min(after, source.extent);
    }
    cut.history = source.rate.rows_for(before);
    cut.ahead = source.rate.rows_for(after);
    return cut.ahead == 0 || !rows_.open_ended;
  }

  // A distance that follows the count of rows, as the start of `x[-9:]` does, is too far to reach.
  [[nodiscard]] std::optional<std::int64_t> distance(const Size& size) const {
    if (size.is_fixed()) return size.sample();
    const ExprId formula = size.id(pool_);
    return sizes_.counts_rows(formula) ? std::nullopt : known_size(pool_[formula]);
  }

  const Rows& rows_;
  std::int64_t ring_rows_;
  ExprPool& pool_;
  std::vector<Cut>& cuts_;
  RowSizes sizes_;
};

}  // namespace

NodeLabel CutGraph::node_of(ExprId id, std::size_t output) const {
  const std::int32_t owner = pool()[id].owner;
  if (owner >= 0) return {typed->nodes[owner].name, typed->nodes[owner].span};
  return {typed->outputs[output].name, typed->outputs[output].span};
}

std::vector<ExprId> CutGraph::cone(std::vector<ExprId> roots, bool deep) const {
  std::set<ExprId> reached;
  while (!roots.empty()) {
    const ExprId id = roots.back();
    roots.pop_back();
    if (!reached.insert(id).second || (cuts[id].merged && !deep)) continue;
    roots.insert(roots.end(), cuts[id].needs.begin(), cuts[id].needs.end());
  }
  return {reached.begin(), reached.end()};
}

CutGraph cut_graph(std::shared_ptr<const TypedGraph> typed, CutRequest request) {
  const Size extent = request.inputs.empty()
                          ? Size(*typed->pool, request.generated[0])
                          : typed->inputs[request.inputs[0]].expr.shape()[request.axis];
  const Rows all{static_cast<int>(request.axis), extent.sample(), request.open_ended};
  CutGraph graph{std::move(typed), std::move(request), all};
  Cutter(graph, all, all.count).run();

  std::vector<ExprId> roots;
  for (const TypedOutput& output : graph.typed->outputs) {
    const Cut& cut = graph.of(output.expr);
    if (cut.obstacle != no_expr && !graph.obstacle) {
      graph.obstacle = graph.node_of(cut.obstacle, roots.size());
    }
    roots.push_back(output.expr.id());
    if (cut.collected) graph.collects = graph.node_of(output.expr.id());
  }
  const std::vector<ExprId> needed = graph.cone(roots, true);
  Rows& rows = graph.rows;
  for (const ExprId id : needed) {
    const Cut& cut = graph.of(id);
    if (cut.axis == uncut) continue;
    graph.passes = std::max(graph.passes, cut.pass + 1);
    rows.wraps = rows.wraps || cut.wraps;
    rows.sliced = rows.sliced || cut.wraps || cut.ahead > 0 || is_trimmed(cut, rows.count);
    const std::int64_t factor = cut.rate.rows / std::gcd(rows.granule, cut.rate.rows);
    if (factor == 1 || factor <= (rows.count - 1) / rows.granule) {
      rows.granule *= factor;
    } else if (!graph.obstacle) {
      graph.obstacle = graph.node_of(id);
    }
  }
  for (const ExprId id : needed) {
    const Cut& cut = graph.of(id);
    const std::int64_t own_rows = cut.rate.rows_for(cut.extent);
    if (own_rows > rows.padded()) rows.count = own_rows;
    if (cut.carried && graph.pool()[id].prim == Prim::recurrence) graph.recurs = graph.node_of(id);
    // A running sum of the rows from the far end would need its total first.
    if (rows.wraps && cut.carried && !graph.obstacle) graph.obstacle = graph.node_of(id);
  }
  if (rows.wraps && rows.padded() > all.count) Cutter(graph, all, rows.padded()).run();
  return graph;
}

}  // namespace perch
