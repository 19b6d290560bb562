// The graph of a pass has one op, whose body builds the whole graph's expressions again in the
// shapes of a chunk.
#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "core/graph/graph_index.h"
#include "planner/chunks/chunking.h"

namespace perch {
namespace {

constexpr const char* replay_op = "chunk.result";
constexpr const char* row_uniforms[] = {"chunk.first", "chunk.own", "chunk.end", "chunk.next"};

class Replay {
 public:
  Replay(const Chunking& chunking, const ChunkPass& pass, const Call& call)
      : chunking_(chunking), pass_(pass), whole_(*chunking.typed.pool), pool_(call.pool()) {
    auto given = call.argument("arrays").items.begin();
    for (const std::size_t input : pass.inputs) {
      const Expr& leaf = chunking.typed.inputs[input].expr;
      const Expr array = (given++)->expr;
      made_[leaf.id()] = array;
      if (const int axis = chunking.of(leaf).axis; axis != uncut) rows_ = array.shape()[axis];
    }
    for (const ExprId result : pass.results) made_[result] = (given++)->expr;
    for (const ExprId carry : pass.carries) totals_[carry] = (given++)->expr;
    first_ = given[0].expr;
    own_ = given[1].expr;
    end_ = given[2].expr;
    next_ = given[3].expr;
  }

  // `index` counts the pass's outputs.
  Expr output(std::size_t index) {
    if (index == 0) require_all();
    if (index < pass_.outputs.size())
      return build(chunking_.typed.outputs[pass_.outputs[index]].expr.id());
    index -= pass_.outputs.size();
    for (const ExprId merge : pass_.merges) {
      const std::size_t count = part_count(merged_statistic(whole_[merge]));
      if (index < count) return parts_of(merge)[index];
      index -= count;
    }
    const ExprId scan = pass_.carries[index];
    const Expr terms = running_terms(scan);
    const Expr is_passed = place(terms.shape(), cut(scan)) < first_exact(next_, scan);
    return reduce(terms, {Statistic::sum, static_cast<std::uint8_t>(1U << cut(scan).axis)},
                  is_passed);
  }

 private:
  [[nodiscard]] const Cut& cut(ExprId id) const { return chunking_.cuts[id]; }

  void require_all() {
    for (const Requirement& requirement : whole_.requirements()) {
      const std::vector<ExprId> cone = chunking_.cone({requirement.condition}, true);
      if (std::any_of(cone.begin(), cone.end(), [&](ExprId id) {
            return cut(id).axis != uncut || cut(id).obstacle != no_expr;
          })) {
        continue;
      }
      require(build(requirement.condition), requirement.message);
    }
  }

  Expr build(ExprId root) {
    for (const ExprId id : chunking_.cone({root}, false)) {
      if (!made_.contains(id)) made_[id] = rebuilt(id);
    }
    return made_.at(root);
  }

  static Expr scaled(const Expr& rows, const Cut& along) {
    return apply(Prim::floor_div, {rows, along.rate.rows}) * along.rate.positions;
  }

  // How many of the chunk's positions come before `row`, and lie within the whole array.
  [[nodiscard]] Expr positions_before(const Expr& row, const Cut& along) const {
    const Expr end = scaled(row, along);
    return (chunking_.sliced ? minimum(end, along.extent) : end) - scaled(first_, along);
  }

  // Each element's position along the cut axis of the whole array.
  [[nodiscard]] Expr place(const Shape& shape, const Cut& along) const {
    return iota(pool_, shape, along.axis) + scaled(first_, along);
  }

  [[nodiscard]] Shape shape_of(ExprId id) const {
    Shape shape;
    for (const Size& size : whole_[id].shape) {
      const bool is_late = !size.is_fixed() && whole_[size.id(whole_)].late;
      shape.push_back(is_late ? Size(pool_, made_.at(size.id(whole_)).id()) : size.sample());
    }
    const Rate& rate = cut(id).rate;
    if (cut(id).axis != uncut) shape[cut(id).axis] = rows_ / rate.rows * rate.positions;
    return shape;
  }

  Expr rebuilt(ExprId id) {
    const ExprNode& old = whole_[id];
    if (old.is_size_formula() && !old.late) return {pool_, pool_.constant(old.type, old.sample)};
    ExprNode node{old.prim, old.type, {}, old.immediate, shape_of(id)};
    if (old.prim == Prim::iota && static_cast<int>(old.immediate) == cut(id).axis) {
      return place(node.shape, cut(id));
    }
    if (cut(id).carried) return running_sums(id);
    if (old.prim == Prim::length) {
      node.immediate = made_.at(static_cast<ExprId>(old.immediate)).id();
      node.sample = old.sample;
    }
    const bool selects = old.prim == Prim::view || old.prim == Prim::gather;
    const int row_index =
        selects && cut(old.args[0]).axis != uncut ? cut(old.args[0]).axis + 1 : -1;
    for (int at = 0; at < std::ssize(old.args); ++at) {
      node.args.push_back(
          (at == row_index ? near_row(id, node.shape) : made_.at(old.args[at])).id());
    }
    return {pool_, pool_.add(std::move(node))};
  }

  // Rows that reach past either end of the chunk come out wrong, but those are not its own.
  [[nodiscard]] Expr near_row(ExprId view, const Shape& shape) const {
    const Cut& along = cut(view);
    const Expr row = iota(pool_, shape, along.axis);
    if (along.delay != no_expr) {
      const Expr& delay = made_.at(along.delay);
      return maximum(whole_[along.delay].prim == Prim::constant ? row + delay : row - delay, 0);
    }
    const Expr index = row * along.step + along.start;
    if (along.start < along.step) return index;
    const Cut& source = cut(whole_[view].args[0]);
    const Expr held = positions_before(first_ + rows_, source);
    return minimum(index, maximum(held - 1, 0));
  }

  // Leaves out what belongs to other chunks, or to none.
  [[nodiscard]] Expr own_part(Expr mask, const Shape& shape, const Cut& along) const {
    const auto keep = [&](const Expr& is_own) { mask = mask ? mask & is_own : is_own; };
    if (pass_.history > 0) keep(place(shape, along) >= scaled(own_, along));
    if (chunking_.sliced) keep(iota(pool_, shape, along.axis) < positions_before(end_, along));
    return mask;
  }

  // The first position whose term is right, in a chunk that starts at `row`.
  [[nodiscard]] Expr first_exact(const Expr& row, ExprId scan) const {
    const std::int64_t history = whole_multiple(cut(scan).history, chunking_.granule);
    return scaled(where(row > 0, row + history, row), cut(scan));
  }

  static Expr widened(const Expr& x) { return is_float(x.type()) ? cast(x, Type::f64) : x; }

  Expr running_terms(ExprId scan) {
    const Expr terms = widened(build(whole_[scan].args[0]));
    if (cut(scan).history == 0) return terms;
    return where(place(terms.shape(), cut(scan)) >= first_exact(first_, scan), terms, 0);
  }

  Expr running_sums(ExprId scan) {
    const Expr sums = scan_rows(running_terms(scan));
    Expr before = totals_.at(scan);
    if (before.rank() > 0) {
      std::vector<Expr> indices;
      for (std::size_t axis = 0; axis < before.rank(); ++axis) {
        indices.push_back(iota(pool_, sums.shape(), axis));
      }
      before = remap(before, indices, sums.shape());
    }
    return cast(sums + before, whole_[scan].type);
  }

  std::vector<Expr> parts_of(ExprId merge) {
    const ExprNode& node = whole_[merge];
    const Cut& along = cut(node.args[0]);
    const Expr x = build(node.args[0]);
    const Expr mask =
        own_part(node.args.size() > 1 ? build(node.args[1]) : Expr(), x.shape(), along);
    if (node.prim == Prim::compress) return {compress(x, mask)};
    if (node.prim == Prim::bincount) {
      return {count_bins(mask ? where(mask, x, -1) : x, node.shape[0].sample())};
    }

    const Statistic statistic = reduction_of(node).statistic;
    const std::uint8_t axes = reduction_of(node).axes;
    const auto reduced = [&](const Expr& values, Statistic as) {
      return reduce(values, {as, axes}, mask);
    };
    if (statistic == Statistic::min || statistic == Statistic::max) return {reduced(x, statistic)};
    if (statistic <= Statistic::prod) return {reduced(widened(x), statistic)};

    Shape kept;
    Size terms = 1;
    Size after = 1;  // terms for each position along the cut axis, among the reduced axes after it
    for (int axis = 0; axis < static_cast<int>(x.rank()); ++axis) {
      if ((axes >> axis & 1U) == 0) {
        kept.push_back(x.shape()[axis]);
        continue;
      }
      terms = terms * x.shape()[axis];
      if (axis > along.axis) after = after * x.shape()[axis];
    }
    const Expr count = mask ? reduce(mask, {Statistic::sum, axes})
                            : broadcast_to(cast(number(pool_, terms), Type::i64), kept);
    const Expr counts = cast(count, Type::i64);
    if (statistic == Statistic::mean) return {counts, reduced(cast(x, Type::f64), Statistic::sum)};
    if (statistic >= Statistic::argmin) {
      const Expr found = reduced(x, statistic);
      const Size run = x.shape()[along.axis] * after;
      return {counts, reduced(x, statistic == Statistic::argmin ? Statistic::min : Statistic::max),
              apply(Prim::floor_div, {found, run}) * (after * along.extent) + found % run +
                  scaled(first_, along) * after};
    }
    const Expr wide = cast(x, Type::f64);
    const Expr shift = shift_for(wide, mask, axes, kept, along);
    std::vector<Expr> indices;
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
      if ((axes >> axis & 1U) == 0) indices.push_back(iota(pool_, x.shape(), axis));
    }
    const Expr shifted = wide - (kept.empty() ? shift : gather(shift, indices));
    return {counts, shift, reduced(shifted, Statistic::mean), reduced(shifted, Statistic::var)};
  }

  // The last own term, if it counts. Means far from zero would lose the digits they differ in.
  [[nodiscard]] Expr shift_for(const Expr& x, const Expr& mask, std::uint8_t axes,
                               const Shape& kept, const Cut& along) const {
    if (element_count(x.shape()).is(0)) return broadcast_to(cast(number(pool_, 0), x.type()), kept);
    std::vector<Expr> last;
    for (std::size_t axis = 0, kept_axis = 0; axis < x.rank(); ++axis) {
      last.push_back((axes >> axis & 1U) != 0 ? number(pool_, x.shape()[axis] - 1)
                                              : iota(pool_, kept, kept_axis++));
    }
    if (chunking_.sliced) last[along.axis] = maximum(positions_before(end_, along) - 1, 0);
    const Expr is_finite = equal(x - x, 0);
    return remap(where(mask ? mask & is_finite : is_finite, x, 0), last, kept);
  }

  const Chunking& chunking_;
  const ChunkPass& pass_;
  ExprPool& whole_;
  ExprPool& pool_;
  std::map<ExprId, Expr> made_;
  std::map<ExprId, Expr> totals_;
  Size rows_;
  Expr first_;
  Expr own_;
  Expr end_;
  Expr next_;
};

Input chunk_input(std::string name, Type type, const Shape& shape, int cut_axis = uncut) {
  std::vector<DeclaredAxis> axes;
  for (const Size& size : shape) axes.push_back({size.sample()});
  if (cut_axis != uncut) axes[cut_axis] = {.name = "rows"};
  return {.name = std::move(name), .type = type, .shape = std::move(axes)};
}

void find_needs(const Chunking& chunking, ChunkPass& pass, bool sweeps) {
  const ExprPool& pool = *chunking.typed.pool;
  std::vector<ExprId> roots;
  for (const std::size_t output : pass.outputs)
    roots.push_back(chunking.typed.outputs[output].expr.id());
  for (const ExprId merge : pass.merges) {
    roots.insert(roots.end(), pool[merge].args.begin(), pool[merge].args.end());
  }
  bool has_rows = !sweeps;
  for (const ExprId id : chunking.cone(roots, false)) {
    const Cut& cut = chunking.cuts[id];
    if (cut.merged) {
      pass.results.push_back(id);
      continue;
    }
    if (pool[id].prim == Prim::input) {
      pass.inputs.push_back(pool[id].immediate);
      has_rows = has_rows || cut.axis != uncut;
    }
    if (cut.carried) pass.carries.push_back(id);
    pass.history = std::max(pass.history, cut.history);
    pass.ahead = std::max(pass.ahead, cut.ahead);
    pass.carry_depth = std::max(pass.carry_depth, cut.carries);
  }
  if (!has_rows) pass.inputs.push_back(chunking.request.inputs[0]);
  // A running sum rounds its own history up, and what follows it needs room for that.
  const std::int64_t granule = chunking.granule;
  pass.history = whole_multiple(pass.history, granule);
  if (granule > 1 && pass.history > 0) pass.history += granule * pass.carry_depth;
  pass.ahead = whole_multiple(pass.ahead, granule);
}

// Only the nodes that the formula of a table names are still needed as they were written.
std::vector<Node> nodes_of_tables(const Graph& graph) {
  const GraphIndex index(graph);
  const std::vector<Definition>& all = index.definitions();
  DependencySort used(
      all.size(), [&](std::size_t at) -> const std::vector<std::size_t>& { return all[at].uses; });
  for (std::size_t at = 0; at < graph.parameters.size(); ++at) {
    static_cast<void>(used.add(graph.inputs.size() + at));
  }
  std::vector<Node> nodes;
  for (const std::size_t at : used.order()) {
    if (all[at].kind == Definition::Kind::node) nodes.push_back(graph.nodes[all[at].index]);
  }
  return nodes;
}

void write_graph(const std::shared_ptr<const Chunking>& chunking, ChunkPass& pass) {
  const ExprPool& pool = *chunking->typed.pool;
  Graph graph = chunking->graph;
  graph.nodes = nodes_of_tables(graph);
  graph.inputs.clear();
  graph.outputs.clear();
  for (const std::size_t input : pass.inputs) {
    const Expr& leaf = chunking->typed.inputs[input].expr;
    graph.inputs.push_back(chunk_input(chunking->graph.inputs[input].name, leaf.type(),
                                       leaf.shape(), chunking->of(leaf).axis));
  }
  for (const ExprId id : pass.results) {
    graph.inputs.push_back(chunk_input(cat("chunk.merged", id), pool[id].type, pool[id].shape));
  }
  for (const ExprId id : pass.carries) {
    const Shape& shape = pool[id].shape;
    graph.inputs.push_back(chunk_input(cat("chunk.total", id),
                                       is_float(pool[id].type) ? Type::f64 : pool[id].type,
                                       {shape.begin(), shape.end() - 1}));
  }
  Syntax arrays{.kind = Syntax::Kind::list};
  const auto list = [&](const std::string& name) {
    arrays.items.push_back(make_syntax({.kind = Syntax::Kind::name, .text = name}));
  };
  for (const Input& input : graph.inputs) list(input.name);
  for (const char* name : row_uniforms) {
    const std::int64_t zero = 0;
    graph.parameters.push_back({.name = name, .value = Array::copy_of(view(&zero, {}))});
    list(name);
  }

  auto count = std::ssize(pass.outputs) + std::ssize(pass.carries);
  for (const ExprId merge : pass.merges) {
    count += static_cast<std::int64_t>(part_count(merged_statistic(pool[merge])));
  }
  for (std::int64_t index = 0; index < count; ++index) {
    const std::string name = cat("chunk.part", index);
    const SyntaxPtr which = make_syntax({.kind = Syntax::Kind::integer, .integer = index});
    graph.nodes.push_back({name, make_syntax({.kind = Syntax::Kind::call,
                                              .text = replay_op,
                                              .items = {which, make_syntax(arrays)}})});
    graph.outputs.push_back({name});
  }

  auto ops = std::make_shared<Registry>(*graph.ops);
  ops->add(
      {.name = replay_op,
       .parameters = {{"index", OpParameter::Role::option}, {"arrays", OpParameter::Role::option}},
       .body = [chunking, pass](const Call& call) {
         return Replay(*chunking, pass, call).output(call.integer("index"));
       }});
  graph.ops = std::move(ops);
  pass.graph = std::move(graph);
}

}  // namespace

std::size_t part_count(Statistic statistic) {
  if (statistic == Statistic::mean) return 2;
  if (statistic == Statistic::var || statistic == Statistic::std) return 4;
  return statistic >= Statistic::argmin ? 3 : 1;
}

Statistic merged_statistic(const ExprNode& node) {
  return node.prim == Prim::reduce ? reduction_of(node).statistic : Statistic::sum;
}

std::vector<ChunkPass> passes_of(const std::shared_ptr<const Chunking>& chunking) {
  std::vector<ChunkPass> passes(chunking->passes + 1);
  std::vector<ExprId> roots;
  int writing_pass = 0;  // one for all, so that several outputs can share a file
  for (const TypedOutput& port : chunking->typed.outputs) {
    const Expr& output = port.expr;
    roots.push_back(output.id());
    const Cut& cut = chunking->of(output);
    if (cut.axis != uncut) writing_pass = std::max(writing_pass, cut.pass);
  }
  for (std::size_t output = 0; output < roots.size(); ++output) {
    const Cut& cut = chunking->cuts[roots[output]];
    if (cut.collected) continue;
    passes[cut.axis != uncut ? writing_pass : chunking->passes].outputs.push_back(output);
  }
  for (const ExprId id : chunking->cone(roots, true)) {
    if (chunking->cuts[id].merged) passes[chunking->cuts[id].pass].merges.push_back(id);
  }
  for (ChunkPass& pass : passes) {
    find_needs(*chunking, pass, &pass != &passes.back());
    write_graph(chunking, pass);
  }
  return passes;
}

}  // namespace perch
