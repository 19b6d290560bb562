#include "perch/builder.hpp"

#include <algorithm>
#include <utility>

#include "core/base/limits.h"
#include "core/base/system/process.h"
#include "core/base/text.h"
#include "core/graph/graph_check.h"
#include "core/graph/literal_check.h"
#include "core/graph/parameter_value.h"
#include "core/language/syntax_formula.h"
#include "ops/builtin.h"
#include "runtime/inspect/inspect.h"
#include "runtime/ports/view_check.h"

namespace perch {
namespace {

Formula formula_for_name(const std::string& name) { return {detail::Term::Kind::name, name, {}}; }

Parameter declared_parameter(const std::string& name, bool is_table, const ValueOptions& options) {
  check_name(name, {});
  Parameter parameter{.name = name,
                      .is_table = is_table,
                      .changes = is_table ? Changes::rarely : Changes::often,
                      .lowest = options.min,
                      .highest = options.max,
                      .doc = options.doc};
  if (!options.changes.empty()) parameter.changes = parse_changes(options.changes);
  if (!options.place.empty()) parameter.pin = parse_placement(options.place);
  return parameter;
}

const SyntaxPtr& no_next_yet() {
  return made_once([] { return make_syntax({}); });
}

Type type_of_untyped(Type given) {
  return given == Type::boolean ? given : is_float(given) ? Type::f64 : Type::i64;
}

}  // namespace

Builder::Builder(std::string name) : graph_(std::make_unique<Graph>()) {
  graph_->name = std::move(name);
}

Builder::Builder(const Builder& other) : graph_(std::make_unique<Graph>(*other.graph_)) {}

Builder& Builder::operator=(const Builder& other) {
  if (this != &other) *graph_ = *other.graph_;
  return *this;
}

Builder::~Builder() = default;

Formula Builder::input(const std::string& name, Type type) {
  check_name(name, {});
  graph_->inputs.push_back({.name = name, .type = type});
  return formula_for_name(name);
}

Formula Builder::input(const std::string& name, Type type, const std::vector<Axis>& shape) {
  if (shape.size() > max_rank) {
    fail(fmt::format("input {} can have at most {} axes", quote(name), max_rank));
  }
  std::vector<DeclaredAxis> axes;
  for (const Axis& axis : shape) {
    const auto* extent = std::get_if<std::int64_t>(&axis);
    if (extent != nullptr && *extent < -1) {
      fail(fmt::format("input {} cannot have an extent of {}", quote(name), *extent));
    }
    axes.push_back(extent != nullptr ? DeclaredAxis{.extent = *extent}
                                     : DeclaredAxis{.name = std::get<std::string>(axis)});
  }
  Formula formula = input(name, type);
  graph_->inputs.back().shape = std::move(axes);
  return formula;
}

Formula Builder::add_value(const std::string& name, Role role, const View& values,
                           const ValueOptions& options) {
  Parameter parameter = declared_parameter(name, role == Role::table, options);
  check_value(name, values);
  parameter.untyped = role == Role::untyped && !options.type;
  const Type type =
      parameter.untyped ? type_of_untyped(values.type) : options.type.value_or(values.type);
  // The first value sets the type and shape that the conversion then holds it to.
  parameter.value = Array(type, parameter.is_table ? Dims{} : values.shape);
  parameter.value = converted_value(parameter, values);
  graph_->parameters.push_back(std::move(parameter));
  return formula_for_name(name);
}

Formula Builder::table(const std::string& name, std::int64_t size,
                       const std::function<Formula(const Formula&)>& entry,
                       const ValueOptions& options) {
  Parameter table = declared_parameter(name, true, options);
  if (size < 1 || size > limits::table_entries) {
    fail(fmt::format("table {} must have from 1 to {} entries, not {}", quote(name),
                     limits::table_entries, size));
  }
  table.formula = syntax_of(entry(formula_for_name("i")));
  table.formula_size = size;
  table.formula_type = options.type.value_or(Type::f32);
  graph_->parameters.push_back(std::move(table));
  return formula_for_name(name);
}

Formula Builder::node(const std::string& name, const Formula& formula) {
  check_name(name, {});
  graph_->nodes.push_back({name, syntax_of(formula)});
  return formula_for_name(name);
}

Formula Builder::state(const std::string& name, const Formula& start) {
  Formula state = node(name, start);
  graph_->nodes.back().next = no_next_yet();
  return state;
}

void Builder::next(const Formula& state, const Formula& value) {
  const bool is_name = state.term().kind == detail::Term::Kind::name;
  const auto node = std::ranges::find(graph_->nodes, state.term().text, &Node::name);
  if (!is_name || node == graph_->nodes.end() || !node->next) {
    fail("only a state has a next value", "pass what state() returned.");
  }
  if (node->next != no_next_yet()) {
    fail(fmt::format("the state {} already has a next value", quote(node->name)));
  }
  node->next = syntax_of(value);
}

Formula Builder::output(const std::string& name, const Formula& formula) {
  // output("y", y) makes an output of what is already named y.
  const bool is_itself =
      formula.term().kind == detail::Term::Kind::name && formula.term().text == name;
  Formula result = is_itself ? formula : node(name, formula);
  graph_->outputs.push_back({name});
  return result;
}

void Builder::fast_math(bool allowed) { graph_->fast_math = allowed; }

Pipeline Builder::build(Options options) const {
  Graph graph = *graph_;
  graph.ops = options.ops ? options.ops : builtin_ops();
  for (const Node& node : graph.nodes) {
    if (node.next != no_next_yet()) continue;
    fail(fmt::format("the state {} has no next value", quote(node.name)),
         "give it one with next().");
  }
  check_graph(graph);
  check_literals(graph, options.on_warning);
  const auto table_files = options.tables;
  Pipeline pipeline = make_pipeline(std::move(graph), std::move(options));
  for (const auto& [name, file] : table_files) pipeline.load_table(name, file);
  return pipeline;
}

}  // namespace perch
