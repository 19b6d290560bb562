#include "core/elaborate/elaborate.h"

#include <algorithm>
#include <cmath>
#include <exception>
#include <set>

#include "core/base/text.h"
#include "core/elaborate/elaborate_formula.h"
#include "core/elaborate/elaborate_shapes.h"
#include "core/graph/graph_index.h"
#include "core/graph/parameter_value.h"

namespace perch {
namespace {

class Elaborator {
 public:
  Elaborator(const Graph& graph, std::span<const std::optional<Dims>> input_shapes,
             const Dims& guess, ExprPool& pool)
      : graph_(graph),
        index_(graph),
        shapes_(graph, input_shapes, guess),
        pool_(pool),
        evaluator_(*graph.ops, pool,
                   [this](std::string_view name) {
                     // A default can name an op's own table, and none of the user's names.
                     return name.find('.') == std::string_view::npos ? std::nullopt : look_up(name);
                   }),
        values_(index_.definitions().size()) {
    for (const Output& output : graph.outputs) outputs_.insert(output.name);
  }

  void run(TypedGraph& typed) {
    // Companions and the tables of ops are used without being named, so they come first.
    build_if([](const Definition& definition) {
      return definition.kind == Definition::Kind::parameter
                 ? definition.uses.empty()
                 : definition.kind == Definition::Kind::input && definition.live;
    });
    build_if([](const Definition& definition) { return definition.live; });
    typed.frozen.assign(evaluator_.frozen().begin(), evaluator_.frozen().end());

    // The rest is built for its errors alone: it must not narrow the runs that the plan serves.
    const std::size_t guards = pool_.guards().size();
    const std::size_t requirements = pool_.requirements().size();
    build_if([](const Definition&) { return true; });
    pool_.keep_checks(guards, requirements);
    collect(typed);
    typed.warnings = evaluator_.warnings().texts();
  }

  // Whether the error that `run` threw may be the fault of the guess.
  [[nodiscard]] bool blames_guess() const { return blames_guess_; }

 private:
  void build_if(bool (*is_due)(const Definition&)) {
    for (const std::size_t at : index_.order()) {
      const Definition& definition = index_.definitions()[at];
      if (values_[at] || !is_due(definition)) continue;
      try {
        values_[at] = build(definition);
      } catch (const Error& error) {
        refuse(at, error);
      }
      pool_.set_owner(-1);
    }
  }

  Expr build(const Definition& definition) {
    const std::size_t at = definition.index;
    if (definition.kind == Definition::Kind::input) {
      return input(pool_, at, graph_.inputs[at].type, shapes_.symbolic(pool_, at));
    }
    if (definition.kind == Definition::Kind::node) {
      pool_.set_owner(static_cast<std::int32_t>(at));
      const Expr value = evaluator_.evaluate_array(
          *definition.formula, [&](std::string_view name) { return look_up(name); });
      if (outputs_.contains(definition.name)) evaluator_.wraps().require_fit(value);
      return value;
    }
    const Parameter& declared = graph_.parameters[at];
    if (definition.formula != nullptr) return table_from_formula(declared);
    const Array& value = declared.value;
    const Expr leaf = parameter(pool_, at, value.type(), value.shape(), declared.untyped);
    if (leaf.rank() == 0 && declared.changes == Changes::never) {
      evaluator_.reveal(leaf, at, load_word(value.view().data, value.type(), 0));
    }
    return leaf;
  }

  Expr table_from_formula(const Parameter& table) {
    const Shape shape{Size(table.formula_size)};
    const Expr position(pool_, iota(pool_, shape, 0).id(), true);
    Expr entries = evaluator_.evaluate_array(*table.formula, [&](std::string_view name) {
      return name == "i" ? argument_of(position) : look_up(name);
    });
    evaluator_.wraps().require_fit(entries, table.formula_type);
    if (entries.rank() == 0) entries = broadcast_to(entries, shape);
    const Shape& found = entries.shape();
    if (!found.front().is(table.formula_size) && !found.back().is(table.formula_size)) {
      fail(table.formula->span, cat("table ", quote(table.name), " has size ", table.formula_size,
                                    ", but its expression has the shape ", sample_of(found)));
    }
    entries = cast(entries, table.formula_type);
    if (table.lowest > -HUGE_VAL || table.highest < HUGE_VAL) {
      const Expr above = entries >= table.lowest;
      require(above & (entries <= table.highest), cat("table ", quote(table.name), " must be ",
                                                      range_text(table.lowest, table.highest)));
    }
    return entries;
  }

  [[nodiscard]] std::optional<Argument> look_up(std::string_view name) const {
    const std::optional<std::size_t> at = index_.find(name);
    if (!at || !values_[*at]) return std::nullopt;
    Argument argument = argument_of(values_[*at]);
    for (const std::size_t companion : index_.definitions()[*at].companions) {
      if (!values_[companion]) continue;
      argument.companions.emplace(index_.definitions()[companion].name.substr(name.size() + 1),
                                  values_[companion]);
    }
    return argument;
  }

  // Throws `error` again with what only the graph knows: whose it is, and what was assumed.
  [[noreturn]] void refuse(std::size_t at, const Error& error) {
    const Definition& definition = index_.definitions()[at];
    const Error::Place place =
        error.place().file.empty() ? place_of(*definition.span) : error.place();
    const std::string message = place.file.empty()
                                    ? cat("in ", quote(definition.name), ": ", error.message())
                                    : error.message();
    std::string help = error.help();
    if (const std::optional<std::size_t> assumed = assumed_input_of(at);
        assumed && is_about_shapes(message)) {
      blames_guess_ = shapes_.uses_guess() && !graph_.inputs[*assumed].shape;
      const std::string& name = graph_.inputs[*assumed].name;
      if (!help.empty() && !help.ends_with('.') && !help.ends_with('?')) help += '.';
      help += cat(help.empty() ? "the" : " The", " shape of ", quote(name), " is not known, so ",
                  shapes_.dims(*assumed),
                  " was assumed. Declare its `shape` in [inputs], or pass --shape ", name, "=...");
    }
    throw Error(error.kind(), place, message, help);
  }

  // Errors carry no category, and a hint about shapes would mislead on one about a type.
  static bool is_about_shapes(std::string_view message) {
    constexpr std::string_view words[] = {"shape",   "axis",   "axes",      "index",   "indices",
                                          "channel", "length", "dimension", "element", "row"};
    return std::any_of(std::begin(words), std::end(words), [&](std::string_view word) {
      return message.find(word) != std::string_view::npos;
    });
  }

  [[nodiscard]] std::optional<std::size_t> assumed_input_of(std::size_t root) const {
    DependencySort needed(values_.size(), [&](std::size_t at) -> const std::vector<std::size_t>& {
      return index_.definitions()[at].uses;
    });
    static_cast<void>(needed.add(root));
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
        typed.parameters.push_back({declared.name, declared.span, values_[at], declared.value,
                                    declared.changes, declared.pin});
      } else if (definition.kind == Definition::Kind::node) {
        const Node& node = graph_.nodes[definition.index];
        typed.nodes.push_back({node.name, node.span, values_[at], definition.live});
      } else {
        const Input& input = graph_.inputs[definition.index];
        typed.inputs.push_back(
            {input.name, input.span, values_[at], definition.live, input.smooth});
        if (definition.live && shapes_.is_assumed(at)) {
          typed.notes.push_back(
              cat("assumed the shape ", shapes_.dims(at), " for input ", quote(definition.name)));
        }
      }
    }
    for (const Output& output : graph_.outputs) {
      if (const auto at = index_.find(output.name)) {
        typed.outputs.push_back({output.name, output.span, values_[*at]});
      }
    }
  }

  const Graph& graph_;
  GraphIndex index_;
  InputShapes shapes_;
  ExprPool& pool_;
  FormulaEvaluator evaluator_;
  std::vector<Expr> values_;  // of each definition
  std::set<std::string_view> outputs_;
  bool blames_guess_ = false;
};

}  // namespace

TypedGraph elaborate(const Graph& graph, std::span<const std::optional<Dims>> input_shapes,
                     bool share_repeats) {
  std::exception_ptr first_fault;
  for (const Dims& guess : shapes_to_guess(graph)) {
    TypedGraph typed{graph.name, graph.fast_math, std::make_unique<ExprPool>(share_repeats)};
    Elaborator elaborator(graph, input_shapes, guess, *typed.pool);
    try {
      elaborator.run(typed);
      return typed;
    } catch (const Error&) {
      if (!elaborator.blames_guess()) throw;
      if (!first_fault) first_fault = std::current_exception();
    }
  }
  std::rethrow_exception(first_fault);
}

TypedGraph elaborate_for_chunks(Graph graph, std::span<const Dims> input_shapes) {
  for (Input& input : graph.inputs) {
    if (!input.shape) continue;
    for (DeclaredAxis& axis : *input.shape) axis.extent = -1;
  }
  return elaborate(graph,
                   std::vector<std::optional<Dims>>(input_shapes.begin(), input_shapes.end()));
}

}  // namespace perch
