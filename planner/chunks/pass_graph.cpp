#include "planner/chunks/pass_graph.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/text.h"
#include "core/ir/generated.h"
#include "core/ir/window.h"
#include "planner/arrays/traits.h"
#include "planner/chunks/chunk_carries.h"
#include "planner/chunks/chunk_window.h"
#include "planner/chunks/cut_graph.h"
#include "planner/chunks/partials.h"

namespace perch {
namespace {

// Copies the whole graph's uniforms and tables, and adds the bounds of a chunk.
ChunkBounds<Expr> add_parameters(const ChunkPlan& chunks, TypedGraph& typed) {
  typed.parameters = chunks.graph->typed->parameters;
  typed.parameters.resize(chunks.parameter_count());
  const auto add = [&](std::size_t index, const char* name) {
    const std::int64_t zero = 0;
    const Expr row = parameter(*typed.pool, index, Type::i64, {}, false);
    typed.parameters[index] = {.name = name, .expr = row, .value = Array::copy_of(view(&zero, {}))};
    return row;
  };
  const ChunkBounds<std::size_t>& at = chunks.bounds;
  return {add(at.first, "chunk.first"), add(at.own, "chunk.own"), add(at.end, "chunk.end"),
          add(at.next, "chunk.next")};
}

class PassBuilder {
 public:
  PassBuilder(const ChunkPlan& chunks, const ChunkPass& pass, TypedGraph& typed)
      : chunks_(chunks),
        graph_(*chunks.graph),
        pass_(pass),
        whole_(graph_.pool()),
        typed_(typed),
        pool_(*typed.pool),
        positions_(chunks.rows, pass, add_parameters(chunks, typed)) {}

  void run(std::int64_t rows) {
    add_inputs(rows);
    add_outputs();
    add_requirements();
    typed_.nodes = graph_.typed->nodes;
    for (TypedNode& node : typed_.nodes) node.expr = counterpart(node.expr);
    for (TypedParameter& each : typed_.parameters) {
      if (each.expr && &each.expr.pool() == &whole_) each.expr = counterpart(each.expr);
    }
  }

 private:
  [[nodiscard]] const Cut& cut(ExprId id) const { return graph_.of(id); }

  // Missing if the pass does not compute it.
  [[nodiscard]] Expr counterpart(const Expr& original) const {
    const auto found = made_.find(original.id());
    return found != made_.end() ? found->second : Expr();
  }

  Expr add_input(TypedInput port, Type type, Shape shape) {
    port.expr = input(pool_, typed_.inputs.size(), type, std::move(shape));
    port.live = true;
    return typed_.inputs.emplace_back(std::move(port)).expr;
  }

  void add_inputs(std::int64_t rows) {
    for (const std::size_t index : pass_.inputs) {
      const CutPort& port = chunks_.inputs[index];
      Shape shape = fixed_shape(port.shape);
      if (port.is_cut()) {
        if (rows_.is_fixed()) {
          rows_ = pool_.symbol(Prim::extent, port_axis(typed_.inputs.size(), port.cut.axis), rows);
        }
        shape[port.cut.axis] = rows_;
      }
      const TypedInput& original = graph_.typed->inputs[index];
      made_[original.expr.id()] = add_input(original, port.type, shape);
    }
    if (rows_.is_fixed() && rows > 0) rows_ = generated_extent(pool_, 0, rows);
    for (const std::size_t index : pass_.results) {
      const Merge& merge = chunks_.merges[index];
      const ExprNode& node = whole_[merge.expr];
      made_[merge.expr] = add_input({fmt::format("{}.merged{}", merge.node, index)}, node.type,
                                    fixed_shape(sample_of(node.shape)));
    }
    for (const Carry& carry : pass_.carries) {
      const std::string name = fmt::format("{}.total{}", carry.node, &carry - pass_.carries.data());
      totals_[carry.expr].push_back(add_input({name}, carry.type, fixed_shape(carry.shape)));
    }
  }

  // One on a length that depends on the data is checked by each pass that finds that length.
  void add_requirements() {
    const auto is_unknown = [&](ExprId id) {
      return cut(id).axis != uncut || cut(id).obstacle != no_expr ||
             (whole_[id].prim == Prim::length && !made_.contains(id));
    };
    for (const Requirement& requirement : whole_.requirements()) {
      if (std::ranges::any_of(graph_.cone({requirement.condition}, false), is_unknown)) continue;
      const Expr condition = build(requirement.condition);
      pool_.set_owner(requirement.owner);
      require(condition, requirement.message);
    }
  }

  void add_outputs() {
    for (const std::size_t index : pass_.outputs) {
      const TypedOutput& original = graph_.typed->outputs[index];
      typed_.outputs.push_back({original.name, original.span, build(original.expr.id())});
    }
    const auto add = [&](const std::string& node, const char* role, const Expr& array) {
      const std::string name = fmt::format("{}.{}{}", node, role, typed_.outputs.size());
      typed_.outputs.push_back({.name = name, .expr = array});
    };
    for (const std::size_t index : pass_.merges) {
      const Merge& merge = chunks_.merges[index];
      add(merge.node, "partial", partial_of(merge));
    }
    std::map<ExprId, std::size_t> taken;
    for (const Carry& carry : pass_.carries) {
      add(carry.node, "gain", gains_.at(carry.expr)[taken[carry.expr]++]);
    }
  }

  Expr build(ExprId root) {
    for (const ExprId id : graph_.cone({root}, false)) {
      if (made_.contains(id)) continue;
      pool_.set_owner(whole_[id].owner);
      made_[id] = rebuilt(id);
    }
    return made_.at(root);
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
      return positions_.in_whole(node.shape, cut(id));
    }
    if (cut(id).carried) return carried(id);
    if (old.prim == Prim::recurrence && !parts_of_recurrence(old).only_ends) {
      return in_segments(recurrence_of(id)).result(0);
    }
    if (old.prim == Prim::length) return length_of(id);
    const bool selects = old.prim == Prim::view || old.prim == Prim::gather;
    const int row_index =
        selects && cut(old.args[0]).axis != uncut ? cut(old.args[0]).axis + 1 : -1;
    for (int at = 0; at < std::ssize(old.args); ++at) {
      node.args.push_back(
          (at == row_index ? near_row(id, node.shape) : made_.at(old.args[at])).id());
    }
    // Its position is now one in the whole array, which is no longer the element's own.
    if (old.prim == Prim::window && pool_[node.args[0]].prim != Prim::iota) {
      return cast(index_of(parts_of_window(whole_, old), {pool_, node.args[0]},
                           {pool_, node.args[1]}, {pool_, node.args[2]}),
                  old.type);
    }
    return {pool_, pool_.add(std::move(node))};
  }

  // Only a `compress` measures a length, so one follows it even if the pass needs no more of it.
  Expr length_of(ExprId id) {
    const ExprNode& old = whole_[id];
    const Expr mask = made_.at(static_cast<ExprId>(old.immediate));
    const ExprId length = pool_.add({.prim = Prim::length,
                                     .args = {made_.at(old.args[0]).id()},
                                     .immediate = static_cast<Word>(mask.id()),
                                     .sample = old.sample});
    const ExprId source = planner::compress_behind(whole_, id);
    const ExprId values = whole_[source].args[0];
    const bool has_values = made_.contains(values) && cut(values).axis == uncut;
    const Expr x = has_values ? made_.at(values) : mask;
    const ExprId kept = pool_.add({Prim::compress,
                                   x.type(),
                                   {x.id(), mask.id()},
                                   whole_[source].immediate,
                                   {Size(pool_, length)}});
    if (has_values) made_[source] = {pool_, kept};
    return {pool_, length};
  }

  [[nodiscard]] Expr near_row(ExprId view, const Shape& shape) const {
    const ExprId source = whole_[view].args[0];
    const ExprNode& index = whole_[whole_[view].args[cut(source).axis + 1]];
    const Expr row = iota(pool_, shape, cut(view).axis);
    if (index.prim == Prim::iota) return row;
    Window window = parts_of_window(whole_, index);
    window.position = row;
    window.offset = made_.at(window.offset.id());
    window.low = window.low.sample();
    window.high = window.high.sample();
    window.extent = cast(number(pool_, shape_of(source)[cut(source).axis]), Type::i64);
    return window_in_chunk(window, chunks_.rows, positions_, cut(view), cut(source), rows_);
  }

  Expr partial_of(const Merge& merge) {
    const ExprNode& node = whole_[merge.expr];
    const Expr x = build(node.args[0]);
    Expr mask = node.args.size() > 1 ? build(node.args[1]) : Expr();
    const Expr values = node.prim == Prim::bincount ? std::exchange(mask, {}) : Expr();
    pool_.set_owner(node.owner);
    return chunk_partial(node, x, values, positions_.own_part(mask, x.shape(), merge.terms),
                         merge.terms, positions_);
  }

  // The first position whose term is right, in a chunk that starts at `row`.
  [[nodiscard]] Expr first_exact(const Expr& row, ExprId scan) const {
    const std::int64_t history = whole_multiple(cut(scan).history, chunks_.rows.granule);
    return ChunkPositions::start_of(where(row > 0, row + history, row), cut(scan));
  }

  [[nodiscard]] Recurrence recurrence_of(ExprId id) const {
    const RecurrenceParts parts = parts_of_recurrence(whole_[id]);
    Recurrence rounds{RecurrenceForm(parts), shape_of(id)};
    for (const ExprId state : parts.states) rounds.states.push_back(made_.at(state));
    for (const ExprId next : parts.next) rounds.next.push_back(made_.at(next));
    rounds.values = {made_.at(parts.value)};
    if (parts.transition != no_expr) rounds.transition = made_.at(parts.transition);
    return rounds;
  }

  Expr carried(ExprId id) {
    const ExprNode& node = whole_[id];
    const ChunkBounds<Expr>& bounds = positions_.bounds();
    const CarriedRange range{
        .position = positions_.in_whole(shape_of(id), cut(id)),
        .start = ChunkPositions::start_of(bounds.first, cut(id)),
        .first_exact = cut(id).history > 0 ? first_exact(bounds.first, id) : Expr(),
        .next_exact = first_exact(bounds.next, id),
        .ends_there = pass_.history == 0 && pass_.ahead == 0};
    const std::vector<Expr>& before = totals_.at(id);
    const CarriedResult result =
        node.prim == Prim::scan
            ? scan_in_chunk(made_.at(node.args[0]), combiner_of(node), before[0], range)
            : recurrence_in_chunk(recurrence_of(id), before, range);
    gains_[id] = result.handed_on;
    return result.array;
  }

  const ChunkPlan& chunks_;
  const CutGraph& graph_;
  const ChunkPass& pass_;
  ExprPool& whole_;
  TypedGraph& typed_;
  ExprPool& pool_;
  ChunkPositions positions_;
  Size rows_;
  std::map<ExprId, Expr> made_;  // by the whole graph's expression
  // For each `Carry` of a scan or a recurrence: what the chunk takes, and what it hands on.
  std::map<ExprId, std::vector<Expr>> totals_;
  std::map<ExprId, std::vector<Expr>> gains_;
};

}  // namespace

TypedGraph pass_graph(const ChunkPlan& chunks, const ChunkPass& pass, std::int64_t rows,
                      bool share_repeats) {
  const TypedGraph& whole = *chunks.graph->typed;
  TypedGraph typed{whole.name, whole.fast_math, std::make_unique<ExprPool>(share_repeats)};
  for (const auto& native : whole.pool->natives()) typed.pool->add_native(native);
  PassBuilder(chunks, pass, typed).run(rows);
  typed.pool->set_owner(-1);
  return typed;
}

}  // namespace perch
