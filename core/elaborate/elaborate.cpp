#include "core/elaborate/elaborate.h"

#include <cmath>
#include <exception>
#include <map>
#include <set>

#include "core/base/text.h"
#include "core/elaborate/device_lengths.h"
#include "core/elaborate/elaborate_formula.h"
#include "core/elaborate/elaborate_shapes.h"
#include "core/elaborate/untyped_integers.h"
#include "core/graph/graph_index.h"
#include "core/graph/parameter_value.h"

namespace perch {
namespace {

class Elaborator {
 public:
  Elaborator(const Graph& graph, std::span<const std::optional<Dims>> input_shapes,
             const Dims& guess, ExprPool& pool, bool for_chunks)
      : graph_(graph),
        index_(graph),
        shapes_(graph, input_shapes, guess),
        pool_(pool),
        states_(pool, graph.inputs.size()),
        evaluator_(
            *graph.ops, pool, states_,
            [this](std::string_view name) {
              // A default can name an op's own table, and none of the user's names.
              return name.find('.') == std::string_view::npos ? std::nullopt : look_up(name);
            },
            for_chunks),
        values_(index_.definitions().size()) {
    for (const Output& output : graph.outputs) outputs_.insert(output.name);
    evaluator_.set_parameter_data(
        [&graph](std::size_t index) { return graph.parameters[index].value.view().data; });
  }

  void run(TypedGraph& typed) {
    // Companions and the tables of ops are used without being named, so they come first.
    build_if([](const Definition& definition) {
      return definition.kind == Definition::Kind::parameter
                 ? definition.uses.empty()
                 : definition.kind == Definition::Kind::input && definition.live;
    });
    states_.set_on(!graph_.runs_once);
    build_states(true);
    build_if([](const Definition& definition) { return definition.live; });
    states_.set_on(false);
    typed.frozen.assign(evaluator_.frozen().begin(), evaluator_.frozen().end());
    typed.value_guards = evaluator_.value_guards();

    // The rest is built for its errors alone: it must not narrow the runs that the plan serves.
    const std::size_t guards = pool_.guards().size();
    const std::size_t requirements = pool_.requirements().size();
    build_states(false);
    build_if([](const Definition&) { return true; });
    pool_.keep_checks(guards, requirements);
    collect(typed);
    states_.add_ports(typed);
    typed.warnings = evaluator_.warnings().texts();
  }

  // Whether the error that `run` threw may be the fault of the guess.
  [[nodiscard]] bool blames_guess() const { return blames_guess_; }

 private:
  [[nodiscard]] bool is_built(std::size_t at) const {
    return values_[at].kind != Argument::Kind::none;
  }

  // The first result stands for a node that has several.
  [[nodiscard]] const Expr& array_at(std::size_t at) const {
    const Argument& value = values_[at];
    return value.kind == Argument::Kind::results ? value.items[0].expr : value.expr;
  }

  void build_if(bool (*is_due)(const Definition&)) {
    for (const std::size_t at : index_.order()) {
      const Definition& definition = index_.definitions()[at];
      if (is_built(at) || !is_due(definition)) continue;
      on_behalf_of(at, [&] { values_[at] = build(definition); });
    }
  }

  template <class Work>
  void on_behalf_of(std::size_t at, const Work& work) {
    const Definition& definition = index_.definitions()[at];
    if (definition.kind == Definition::Kind::node) {
      pool_.set_owner(static_cast<std::int32_t>(definition.index));
      states_.enter(definition.name, *definition.span);
    }
    try {
      work();
    } catch (const Error& error) {
      refuse(at, error);
    }
    pool_.set_owner(-1);
  }

  // Builds the live or the dead states, and all that their next values need, again and again until
  // their types and shapes stop growing.
  void build_states(bool live) {
    const std::vector<Definition>& all = index_.definitions();
    std::vector<std::size_t> states;
    DependencySort needed(all.size(), [&](std::size_t at) -> const std::vector<std::size_t>& {
      return all[at].uses;
    });
    for (std::size_t at = 0; at < all.size(); ++at) {
      if (all[at].next == nullptr || all[at].live != live) continue;
      states.push_back(at);
      static_cast<void>(needed.add(at));
      for (const std::size_t used : all[at].next_uses) static_cast<void>(needed.add(used));
    }
    std::vector<std::size_t> order = needed.order();
    std::erase_if(order, [&](std::size_t at) { return is_built(at); });

    const std::size_t requirements = pool_.requirements().size();
    const std::size_t kept = states_.count();
    for (bool has_grown = !states.empty(); has_grown;) {
      pool_.keep_checks(pool_.guards().size(), requirements);
      states_.rewind(kept);
      for (const std::size_t at : order) on_behalf_of(at, [&] { values_[at] = build(all[at]); });
      has_grown = false;
      for (const std::size_t at : states) {
        on_behalf_of(at, [&] {
          StateForm& form = forms_[all[at].index];
          const Expr next = one_array(*all[at].next);
          if (form.widen(next)) has_grown = true;
          if (!has_grown) states_.keep(values_[at].expr, form.fit(next));
        });
      }
    }
  }

  Expr one_array(const Syntax& formula) {
    const Argument value =
        evaluator_.evaluate_value(formula, [&](std::string_view name) { return look_up(name); });
    require_array(value, formula.span);
    require_fit(value);
    return value.expr;
  }

  Argument build(const Definition& definition) {
    const std::size_t at = definition.index;
    if (definition.kind == Definition::Kind::input) {
      return argument_of(input(pool_, at, graph_.inputs[at].type, shapes_.symbolic(pool_, at)));
    }
    if (definition.next != nullptr) {
      const Expr start = one_array(*definition.formula);
      forms_[at].widen(start);
      return argument_of(states_.recall(forms_[at].fit(start)));
    }
    if (definition.kind == Definition::Kind::node) {
      Argument value = evaluator_.evaluate_value(
          *definition.formula, [&](std::string_view name) { return look_up(name); });
      if (outputs_.contains(definition.name)) {
        if (value.kind == Argument::Kind::results) refuse_as_output(definition, value.names[0]);
        require_fit(value);
      }
      return value;
    }
    const Parameter& declared = graph_.parameters[at];
    if (definition.formula != nullptr) return argument_of(table_from_formula(declared));
    const Array& value = declared.value;
    const Expr leaf = parameter(pool_, at, value.type(), value.shape(), declared.untyped);
    evaluator_.rounded_tables().add(leaf, declared);
    if (leaf.rank() <= 1 && value.size() > 0 && declared.changes == Changes::never) {
      evaluator_.reveal(leaf, at, value.view().data);
    }
    return argument_of(leaf);
  }

  [[noreturn]] static void refuse_as_output(const Definition& node, std::string_view result) {
    fail(*node.span,
         fmt::format("{} has named results, so it cannot be an output", quote(node.name)),
         fmt::format("give a result its own node, as in {1} = \"{0}.{1}\", and list that.",
                     node.name, result));
  }

  Expr table_from_formula(const Parameter& table) {
    const Shape shape{Size(table.formula_size)};
    const Expr position(pool_, iota(pool_, shape, 0).id(), true);
    const Argument value = evaluator_.evaluate_value(*table.formula, [&](std::string_view name) {
      return name == "i" ? argument_of(position) : look_up(name);
    });
    require_array(value, table.formula->span);
    require_fit(value, table.formula_type);
    Expr entries = value.wide && table.formula_type == Type::f64 ? value.wide : value.expr;
    if (entries.rank() == 0) entries = broadcast_to(entries, shape);
    const Shape& found = entries.shape();
    if (!found.front().is(table.formula_size) && !found.back().is(table.formula_size)) {
      fail(table.formula->span,
           fmt::format("table {} has size {}, but its expression has the shape {}",
                       quote(table.name), table.formula_size, sample_of(found)));
    }
    const Type computed = entries.type();
    entries = cast(entries, table.formula_type);
    evaluator_.rounded_tables().add_formula(entries, table, computed);
    if (table.lowest > -HUGE_VAL || table.highest < HUGE_VAL) {
      const Expr above = entries >= table.lowest;
      require(above & (entries <= table.highest),
              fmt::format("table {} must be {}", quote(table.name),
                          range_text(table.lowest, table.highest)));
    }
    return entries;
  }

  [[nodiscard]] std::optional<Argument> look_up(std::string_view name) const {
    const std::optional<std::size_t> at = index_.find(name);
    if (!at || !is_built(*at)) return std::nullopt;
    Argument argument = values_[*at];
    for (const std::size_t companion : index_.definitions()[*at].companions) {
      if (!is_built(companion)) continue;
      argument.companions.emplace(index_.definitions()[companion].name.substr(name.size() + 1),
                                  array_at(companion));
    }
    return argument;
  }

  // Throws `error` again with what only the graph knows: whose it is, and what was assumed.
  [[noreturn]] void refuse(std::size_t at, const Error& error) {
    const Definition& definition = index_.definitions()[at];
    const Error::Place place =
        error.place().file.empty() ? place_of(*definition.span) : error.place();
    const std::string message =
        place.file.empty() ? fmt::format("in {}: {}", quote(definition.name), error.message())
                           : error.message();
    std::string help = error.help();
    if (const std::optional<std::size_t> assumed = assumed_input_of(at);
        assumed && dynamic_cast<const ShapeError*>(&error) != nullptr) {
      blames_guess_ = shapes_.uses_guess() && !graph_.inputs[*assumed].shape;
      const std::string& name = graph_.inputs[*assumed].name;
      if (!help.empty() && !help.ends_with('.') && !help.ends_with('?')) help += '.';
      help += fmt::format(
          "{} shape of {} is not known, so {} was assumed. Declare its `shape` in [inputs], or "
          "pass --shape {}=...",
          help.empty() ? "the" : " The", quote(name), shapes_.dims(*assumed), name);
    }
    throw Error(error.kind(), place, message, help);
  }

  [[nodiscard]] std::optional<std::size_t> assumed_input_of(std::size_t root) const {
    DependencySort needed(values_.size(), [&](std::size_t at) -> const std::vector<std::size_t>& {
      return index_.definitions()[at].uses;
    });
    static_cast<void>(needed.add(root));
    for (const std::size_t used : index_.definitions()[root].next_uses) {
      static_cast<void>(needed.add(used));
    }
    for (const std::size_t at : needed.order()) {
      if (at < graph_.inputs.size() && shapes_.is_assumed(at)) return at;
    }
    return std::nullopt;
  }

  void collect(TypedGraph& typed) const {
    for (std::size_t at = 0; at < values_.size(); ++at) {
      const Definition& definition = index_.definitions()[at];
      if (definition.kind == Definition::Kind::parameter) {
        const Parameter& declared = graph_.parameters[definition.index];
        typed.parameters.push_back({declared.name, declared.span, array_at(at), declared.value,
                                    declared.changes, declared.pin});
      } else if (definition.kind == Definition::Kind::node) {
        const Node& node = graph_.nodes[definition.index];
        typed.nodes.push_back({node.name, node.span, array_at(at), definition.live});
      } else {
        const Input& input = graph_.inputs[definition.index];
        typed.inputs.push_back(
            {input.name, input.span, array_at(at), definition.live, input.smooth});
        if (definition.live && shapes_.is_assumed(at)) {
          typed.assumes_shapes = true;
          typed.notes.push_back(fmt::format("assumed the shape {} for input {}", shapes_.dims(at),
                                            quote(definition.name)));
        }
      }
    }
    for (const Output& output : graph_.outputs) {
      if (const auto at = index_.find(output.name)) {
        typed.outputs.push_back({output.name, output.span, array_at(*at)});
      }
    }
  }

  const Graph& graph_;
  GraphIndex index_;
  InputShapes shapes_;
  ExprPool& pool_;
  States states_;
  std::map<std::size_t, StateForm> forms_;  // by node
  FormulaEvaluator evaluator_;
  std::vector<Argument> values_;  // of each definition
  std::set<std::string_view> outputs_;
  bool blames_guess_ = false;
};

TypedGraph elaborate_guessing(const Graph& graph, std::span<const std::optional<Dims>> input_shapes,
                              bool share_repeats, bool any_shape, bool for_chunks) {
  std::exception_ptr first_fault;
  for (const Dims& guess : shapes_to_guess(graph)) {
    TypedGraph typed{graph.name, graph.fast_math,
                     std::make_unique<ExprPool>(share_repeats, any_shape)};
    Elaborator elaborator(graph, input_shapes, guess, *typed.pool, for_chunks);
    try {
      elaborator.run(typed);
      keep_lengths_on_device(typed);
      return typed;
    } catch (const Error&) {
      if (!elaborator.blames_guess()) throw;
      if (!first_fault) first_fault = std::current_exception();
    }
  }
  std::rethrow_exception(first_fault);
}

}  // namespace

TypedGraph elaborate(const Graph& graph, std::span<const std::optional<Dims>> input_shapes,
                     bool share_repeats, bool any_shape) {
  return elaborate_guessing(graph, input_shapes, share_repeats, any_shape, false);
}

TypedGraph elaborate_for_chunks(Graph graph, std::span<const Dims> input_shapes) {
  for (Input& input : graph.inputs) {
    if (!input.shape) continue;
    for (DeclaredAxis& axis : *input.shape) axis.extent = -1;
  }
  const std::vector<std::optional<Dims>> shapes(input_shapes.begin(), input_shapes.end());
  return elaborate_guessing(graph, shapes, true, false, true);
}

}  // namespace perch
