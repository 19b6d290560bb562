#include "planner/chunks/cut_graph.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "planner/chunks/row_sizes.h"

namespace perch {
namespace {

bool is_trimmed(const Cut& cut, std::int64_t rows) {
  return Rate().times(cut.extent, rows) != cut.rate;
}

class Cutter {
 public:
  explicit Cutter(CutGraph& graph)
      : rows_(graph.rows), pool_(graph.pool()), cuts_(graph.cuts), sizes_(pool_, graph.request) {}

  void run() {
    cuts_.resize(pool_.count());
    for (ExprId id = 0; id < pool_.count(); ++id) classify(id);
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
      case Prim::gather: return selects_near_rows(node, cut);
      case Prim::reshape:
        return (source.axis == uncut) == (cut.axis == uncut) &&
               count_before(source_shape, source.axis) == count_before(node.shape, cut.axis) &&
               (cut.axis == uncut || source.rate.times(cut.extent, source.extent) == cut.rate);
      case Prim::length: return cuts_[node.immediate].axis == uncut;
      case Prim::reduce:
        cut.merged = source.axis != uncut && (reduction_of(node).axes >> source.axis & 1U) != 0;
        return cuts_[node.args.back()].axis == source.axis &&
               cuts_[node.args.back()].is_cut_as(source) && (cut.merged || source.is_cut_as(cut));
      case Prim::bincount: cut.merged = source.axis != uncut; return true;
      case Prim::scan: cut.carried = along_last; return true;
      case Prim::sort: return !along_last;
      case Prim::compress: return source.axis == uncut && cuts_[node.args[1]].axis == uncut;
      default:
        return std::all_of(node.args.begin(), node.args.end(),
                           [&](ExprId arg) { return lines_up(arg, node, cut); });
    }
  }

  static std::int64_t count_before(const Shape& shape, int axis) {
    std::int64_t count = 1;
    for (int before = 0; before < axis; ++before) count *= shape[before].sample();
    return count;
  }

  // Whether an operand that broadcasts to `node` is cut as that is, or is the same for all rows.
  [[nodiscard]] bool lines_up(ExprId operand, const ExprNode& node, const Cut& cut) const {
    const Cut& own = cuts_[operand];
    if (cut.axis == uncut) return own.axis == uncut;
    const Shape& shape = pool_[operand].shape;
    const auto axis = cut.axis - (std::ssize(node.shape) - std::ssize(shape));
    if (own.axis != uncut) return own.axis == axis && own.is_cut_as(cut);
    return axis < 0 || shape[axis].sample() == 1;
  }

  // Takes the index `min(max(position * step + start, 0), last)`, with any of its parts left out.
  bool selects_near_rows(const ExprNode& node, Cut& cut) {
    for (std::size_t at = 1; at < node.args.size(); ++at) {
      if (!lines_up(node.args[at], node, cut)) return false;
    }
    const Cut& source = cuts_[node.args[0]];
    if (source.axis == uncut) return true;
    if (cut.axis == uncut || cut.extent > source.extent) return false;

    const ExprNode* index = &pool_[node.args[source.axis + 1]];
    cut.needs.erase(cut.needs.begin() + source.axis + 1);
    const std::optional<std::int64_t> last = peel(index, Prim::min);
    const std::optional<std::int64_t> first = peel(index, Prim::max);
    if (first.value_or(0) != 0) return false;
    if (first && steps_back(*index, cut)) {
      index = &pool_[index->args[0]];
    } else {
      cut.start = peel(index, Prim::add).value_or(0);
      cut.step = peel(index, Prim::mul).value_or(1);
    }
    if (cut.start < 0 || cut.start >= source.extent || cut.rate.times(cut.step) != source.rate) {
      return false;
    }
    const bool stays_inside =
        (last.value_or(source.extent - 1) - cut.start) / cut.step >= cut.extent - 1;
    if (last && *last < cut.start) return false;
    if (!stays_inside && (last != source.extent - 1 || cut.step != 1)) return false;
    cut.ahead = source.rate.rows_for(std::max<std::int64_t>(cut.start + 1 - cut.step, 0));
    return index->prim == Prim::iota && !(cut.ahead > 0 && rows_.open_ended) &&
           std::ssize(index->shape) - std::ssize(node.shape) + cut.axis ==
               static_cast<int>(index->immediate) &&
           index->shape[index->immediate].sample() == cut.extent;
  }

  // If `index` is `prim(inner, size)`, makes it `inner` and gives the size.
  std::optional<std::int64_t> peel(const ExprNode*& index, Prim prim) const {
    if (index->prim != prim) return std::nullopt;
    // A start that follows the count of rows, as that of `x[-9:]` does, is too far to read ahead.
    if (prim != Prim::min && sizes_.counts_rows(index->args[1])) return std::nullopt;
    const std::optional<std::int64_t> size = known_size(pool_[index->args[1]]);
    if (size) index = &pool_[index->args[0]];
    return size;
  }

  // Takes `position - round` and `position + negative literal`.
  bool steps_back(const ExprNode& index, Cut& cut) {
    if (index.type != Type::i64 || index.args.size() != 2) return false;
    const ExprNode& step = pool_[index.args[1]];
    std::int64_t most = -1;
    if (index.prim == Prim::add && step.prim == Prim::constant) {
      most = -std::max(from_word<std::int64_t>(step.immediate), -cut.extent);
    } else if (index.prim == Prim::sub && step.prim == Prim::cast &&
               pool_[step.args[0]].prim == Prim::fold_index) {
      most = static_cast<std::int64_t>(pool_[step.args[0]].immediate) - 1;
    }
    if (most < 0) return false;
    cut.delay = index.args[1];
    cut.needs.push_back(cut.delay);
    cut.history = cut.rate.rows_for(most);
    return true;
  }

  const Rows& rows_;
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
  const Size& extent = typed->inputs[request.inputs[0]].expr.shape()[request.axis];
  const Rows all{static_cast<int>(request.axis), extent.sample(), request.open_ended};
  CutGraph graph{std::move(typed), std::move(request), all};
  Cutter(graph).run();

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
    rows.sliced = rows.sliced || cut.ahead > 0 || is_trimmed(cut, rows.count);
    const std::int64_t factor = cut.rate.rows / std::gcd(rows.granule, cut.rate.rows);
    if (factor == 1 || factor <= (rows.count - 1) / rows.granule) {
      rows.granule *= factor;
    } else if (!graph.obstacle) {
      graph.obstacle = graph.node_of(id);
    }
  }
  for (const ExprId id : needed) {
    const Cut& cut = graph.of(id);
    const bool outlasts_rows = cut.rate.rows_for(cut.extent) > rows.padded();
    if (outlasts_rows && !graph.obstacle) graph.obstacle = graph.node_of(id);
  }
  return graph;
}

}  // namespace perch
