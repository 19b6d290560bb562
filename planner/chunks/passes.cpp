#include "planner/chunks/passes.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/ir/recurrence.h"

namespace perch {
namespace {

class PassDivider {
 public:
  PassDivider(const CutGraph& graph, ChunkPlan& chunks)
      : graph_(graph), typed_(*graph.typed), pool_(graph.pool()), chunks_(chunks) {}

  void run() {
    chunks_.passes.resize(graph_.passes);
    add_merges();
    for (const TypedInput& input : typed_.inputs) {
      chunks_.inputs.push_back(port_for(input.name, input.expr));
    }
    add_outputs();
    for (ChunkPass& pass : chunks_.passes) {
      find_needs(pass);
      // Some input must say how long the chunk is, unless its rows are generated.
      const auto is_cut = [&](std::size_t input) { return chunks_.inputs[input].is_cut(); };
      if (std::ranges::none_of(pass.inputs, is_cut) && !graph_.request.inputs.empty()) {
        pass.inputs.push_back(graph_.request.inputs[0]);
      }
    }
    find_needs(chunks_.epilogue);
  }

 private:
  [[nodiscard]] CutPort port_for(const std::string& name, const Expr& array) const {
    return {name, array.type(), sample_of(array.shape()), CutAxis(graph_.of(array))};
  }

  void add_merges() {
    std::vector<ExprId> roots;
    roots.reserve(typed_.outputs.size());
    for (const TypedOutput& output : typed_.outputs) roots.push_back(output.expr.id());
    for (const ExprId id : graph_.cone(roots, true)) {
      const Cut& cut = graph_.of(id);
      if (!cut.merged) continue;
      const NodeLabel node = graph_.node_of(id);
      merge_of_[id] = chunks_.merges.size();
      chunks_.passes[cut.pass].merges.push_back(chunks_.merges.size());
      chunks_.merges.push_back(
          {node.name, node.span, id, cut.collected, CutAxis(graph_.of(pool_[id].args[0]))});
    }
  }

  void add_outputs() {
    int writing_pass = 0;  // one for all, so that several outputs can share a file
    for (const TypedOutput& output : typed_.outputs) {
      const Cut& cut = graph_.of(output.expr);
      if (cut.axis != uncut) writing_pass = std::max(writing_pass, cut.pass);
    }
    for (const TypedOutput& output : typed_.outputs) {
      CutPort port = port_for(output.name, output.expr);
      if (graph_.of(output.expr).collected) {
        port.collected = merge_of_.at(output.expr.id());
      } else {
        ChunkPass& pass = port.is_cut() ? chunks_.passes[writing_pass] : chunks_.epilogue;
        pass.outputs.push_back(chunks_.outputs.size());
      }
      chunks_.outputs.push_back(std::move(port));
    }
  }

  void add_carries(ExprId id, ChunkPass& pass) const {
    const ExprNode& node = pool_[id];
    const std::string name = graph_.node_of(id).name;
    Shape shape = node.shape;
    if (node.prim == Prim::scan) {
      const Combiner combiner = combiner_of(node);
      const bool widens = is_float(node.type) && !info_of(plain_statistic(combiner)).selects();
      shape.pop_back();
      pass.carries.push_back(
          {name, id, widens ? Type::f64 : node.type, sample_of(shape), combiner});
      return;
    }
    const RecurrenceParts parts = parts_of_recurrence(node);
    shape[parts.axis] = 1;
    for (const ExprId state : parts.states) {
      pass.carries.push_back({name, id, pool_[state].type, sample_of(shape)});
    }
  }

  void find_needs(ChunkPass& pass) const {
    std::vector<ExprId> roots;
    for (const std::size_t output : pass.outputs) roots.push_back(typed_.outputs[output].expr.id());
    for (const std::size_t merge : pass.merges) {
      const std::vector<ExprId>& args = pool_[chunks_.merges[merge].expr].args;
      roots.insert(roots.end(), args.begin(), args.end());
    }
    for (const ExprId id : graph_.cone(roots, false)) {
      const Cut& cut = graph_.of(id);
      if (cut.merged) {
        pass.results.push_back(merge_of_.at(id));
        continue;
      }
      if (pool_[id].prim == Prim::input) pass.inputs.push_back(pool_[id].immediate);
      if (cut.carried) add_carries(id, pass);
      pass.history = std::max(pass.history, cut.history);
      pass.ahead = std::max(pass.ahead, cut.ahead);
      pass.carry_depth = std::max(pass.carry_depth, cut.carries);
    }
    // A running sum rounds its own history up, and what follows it needs room for that.
    const std::int64_t granule = graph_.rows.granule;
    pass.history = whole_multiple(pass.history, granule);
    if (granule > 1 && pass.history > 0) pass.history += granule * pass.carry_depth;
    pass.ahead = whole_multiple(pass.ahead, granule);
  }

  const CutGraph& graph_;
  const TypedGraph& typed_;
  const ExprPool& pool_;
  ChunkPlan& chunks_;
  std::map<ExprId, std::size_t> merge_of_;
};

}  // namespace

ChunkPlan divide_into_passes(CutGraph graph) {
  const std::size_t own = graph.typed->parameters.size();
  ChunkPlan chunks{.rows = graph.rows, .bounds = {own, own + 1, own + 2, own + 3}};
  PassDivider(graph, chunks).run();
  chunks.graph = std::make_shared<const CutGraph>(std::move(graph));
  return chunks;
}

}  // namespace perch
