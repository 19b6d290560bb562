#include "planner/chunking.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

namespace perch {
namespace {

class Cutter {
 public:
  explicit Cutter(Chunking& chunking)
      : chunking_(chunking), pool_(*chunking.typed.pool), cuts_(chunking.cuts) {}

  void run() {
    find_row_extents();
    cuts_.resize(pool_.count());
    for (ExprId id = 0; id < pool_.count(); ++id) classify(id);
  }

 private:
  // Marks the sizes that change with the count of rows.
  void find_row_extents() {
    std::set<Word> tied;
    for (const std::size_t input : chunking_.request.inputs) {
      tied.insert(port_axis(input, chunking_.request.axis));
    }
    for (std::size_t known = 0; std::exchange(known, tied.size()) != tied.size();) {
      for (const ExprId guard : pool_.guards()) {
        if (pool_[guard].prim != Prim::eq) continue;
        const ExprNode& a = pool_[pool_[guard].args[0]];
        const ExprNode& b = pool_[pool_[guard].args[1]];
        if (a.prim != Prim::extent || b.prim != Prim::extent) continue;
        if (tied.contains(a.immediate) || tied.contains(b.immediate)) {
          tied.insert({a.immediate, b.immediate});
        }
      }
    }
    counts_rows_.resize(pool_.count());
    for (ExprId id = 0; id < pool_.count(); ++id) {
      const ExprNode& node = pool_[id];
      counts_rows_[id] = node.prim == Prim::extent
                             ? tied.contains(node.immediate)
                             : node.is_size_formula() &&
                                   std::any_of(node.args.begin(), node.args.end(),
                                               [&](ExprId arg) { return counts_rows_[arg]; });
    }
  }

  void classify(ExprId id) {
    const ExprNode& node = pool_[id];
    Cut& cut = cuts_[id];
    if (node.is_size_formula() && !node.late) {
      if (counts_rows_[id] && chunking_.request.open_ended) cut.obstacle = id;
      return;
    }
    cut.needs = node.args;
    if (node.prim == Prim::length) cut.needs.push_back(static_cast<ExprId>(node.immediate));
    const bool is_local = find_axis(node, cut) && follows_rows(node, cut);
    std::int64_t history = 0;
    for (const ExprId need : cut.needs) {
      const Cut& from = cuts_[need];
      if (cut.obstacle == no_expr) cut.obstacle = from.obstacle;
      cut.pass = std::max(cut.pass, from.pass + (from.merged ? 1 : 0));
      if (from.merged) continue;
      history = std::max(history, from.history);
      cut.carries = std::max(cut.carries, from.carries);
    }
    cut.history += history;
    cut.carries += cut.carried ? 1 : 0;
    if (!is_local && cut.obstacle == no_expr) cut.obstacle = id;
  }

  bool find_axis(const ExprNode& node, Cut& cut) {
    for (std::size_t axis = 0; axis < node.shape.size(); ++axis) {
      const Size& size = node.shape[axis];
      if (size.is_fixed()) continue;
      const ExprId formula = size.id(pool_);
      if (pool_[formula].late) cut.needs.push_back(formula);
      if (!counts_rows_[formula]) continue;
      if (cut.axis != uncut || pool_[formula].late || size.sample() <= 0) return false;
      cut.axis = static_cast<int>(axis);
      cut.extent = size.sample();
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
      case Prim::gather: return selects_own_rows(node, cut);
      case Prim::reshape:
        return (source.axis == uncut) == (cut.axis == uncut) &&
               count_before(source_shape, source.axis) == count_before(node.shape, cut.axis);
      case Prim::reduce:
        cut.merged = source.axis != uncut && (reduction_of(node).axes >> source.axis & 1U) != 0;
        return cuts_[node.args.back()].axis == source.axis;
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
    if (own.axis != uncut) return own.axis == axis && own.extent == cut.extent;
    return axis < 0 || shape[axis].sample() == 1;
  }

  bool selects_own_rows(const ExprNode& node, Cut& cut) {
    for (std::size_t at = 1; at < node.args.size(); ++at) {
      if (!lines_up(node.args[at], node, cut)) return false;
    }
    const Cut& source = cuts_[node.args[0]];
    if (source.axis == uncut) return true;
    if (cut.axis == uncut || cut.extent != source.extent) return false;

    const ExprNode* index = &pool_[node.args[source.axis + 1]];
    cut.needs.erase(cut.needs.begin() + source.axis + 1);
    if (index->prim == Prim::min && known_size(index->args[1]) >= cut.extent - 1) {
      index = &pool_[index->args[0]];
    }
    if (index->prim == Prim::max && known_size(index->args[1]) == 0) {
      index = &pool_[index->args[0]];
      if (index->prim != Prim::iota) {
        if (!steps_back(*index, cut)) return false;
        index = &pool_[index->args[0]];
      }
    }
    return index->prim == Prim::iota &&
           std::ssize(index->shape) - std::ssize(node.shape) + cut.axis ==
               static_cast<int>(index->immediate) &&
           index->shape[index->immediate].sample() == cut.extent;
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
    const std::int64_t common = std::gcd(chunking_.rows, cut.extent);
    const std::int64_t positions = cut.extent / common;
    cut.history = (most + positions - 1) / positions * (chunking_.rows / common);
    return true;
  }

  [[nodiscard]] std::optional<std::int64_t> known_size(ExprId id) const {
    const ExprNode& node = pool_[id];
    if (!node.is_size_formula() || node.late || node.type != Type::i64) return std::nullopt;
    return from_word<std::int64_t>(node.sample);
  }

  Chunking& chunking_;
  ExprPool& pool_;
  std::vector<Cut>& cuts_;
  std::vector<bool> counts_rows_;
};

Obstacle obstacle_at(const Chunking& chunking, ExprId id, std::size_t output) {
  const std::int32_t owner = (*chunking.typed.pool)[id].owner;
  if (owner >= 0) return {chunking.graph.nodes[owner].name, chunking.graph.nodes[owner].span};
  return {chunking.graph.outputs[output].name, chunking.graph.outputs[output].span};
}

}  // namespace

std::int64_t Chunking::position(std::int64_t row, std::int64_t extent) const {
  const std::int64_t common = std::gcd(rows, extent);
  return row / (rows / common) * (extent / common);
}

std::vector<ExprId> Chunking::cone(std::vector<ExprId> roots, bool deep) const {
  std::set<ExprId> reached;
  while (!roots.empty()) {
    const ExprId id = roots.back();
    roots.pop_back();
    if (!reached.insert(id).second || (cuts[id].merged && !deep)) continue;
    roots.insert(roots.end(), cuts[id].needs.begin(), cuts[id].needs.end());
  }
  return {reached.begin(), reached.end()};
}

std::shared_ptr<const Chunking> cut_into_chunks(Graph graph, CutRequest request) {
  const auto result = std::make_shared<Chunking>();
  Chunking& chunking = *result;
  // A declared extent would be a mere number, which cannot be followed through the graph.
  for (Input& input : graph.inputs) {
    if (!input.shape) continue;
    for (DeclaredAxis& axis : *input.shape) axis.extent = -1;
  }
  const std::vector<std::optional<Dims>> shapes(request.shapes.begin(), request.shapes.end());
  chunking.typed = elaborate(graph, shapes);
  chunking.rows = request.shapes[request.inputs[0]][request.axis];
  chunking.graph = std::move(graph);
  chunking.request = std::move(request);
  Cutter(chunking).run();

  std::vector<ExprId> roots;
  for (const Expr& output : chunking.typed.outputs) {
    const ExprId obstacle = chunking.of(output).obstacle;
    if (obstacle != no_expr && !chunking.obstacle) {
      chunking.obstacle = obstacle_at(chunking, obstacle, roots.size());
    }
    roots.push_back(output.id());
  }
  for (const ExprId id : chunking.cone(roots, true)) {
    const Cut& cut = chunking.cuts[id];
    if (cut.axis == uncut) continue;
    chunking.passes = std::max(chunking.passes, cut.pass + 1);
    chunking.granule =
        std::lcm(chunking.granule, chunking.rows / std::gcd(chunking.rows, cut.extent));
    if (chunking.granule == chunking.rows && chunking.rows > 1 && !chunking.obstacle) {
      chunking.obstacle = obstacle_at(chunking, id, 0);
    }
  }
  return result;
}

}  // namespace perch
