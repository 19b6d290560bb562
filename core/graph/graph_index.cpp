#include "core/graph/graph_index.h"

#include <algorithm>
#include <utility>

#include "core/base/text.h"
#include "core/graph/op_binding.h"
#include "core/language/parse.h"
#include "core/language/syntax_walk.h"

namespace perch {

std::vector<std::size_t> DependencySort::add(std::size_t root) {
  if (states_[root] == State::done) return {};
  std::vector<std::size_t> path{root};
  std::vector<std::size_t> next_use{0};
  states_[root] = State::open;
  while (!path.empty()) {
    const std::vector<std::size_t>& uses = uses_(path.back());
    if (next_use.back() == uses.size()) {
      states_[path.back()] = State::done;
      order_.push_back(path.back());
      path.pop_back();
      next_use.pop_back();
      continue;
    }
    const std::size_t used = uses[next_use.back()++];
    if (states_[used] == State::open) {
      return {std::find(path.begin(), path.end(), used), path.end()};
    }
    if (states_[used] == State::done) continue;
    states_[used] = State::open;
    path.push_back(used);
    next_use.push_back(0);
  }
  return {};
}

std::string cycle_text(const std::vector<std::string_view>& members) {
  constexpr std::size_t most_shown = 10;
  std::string text;
  for (std::size_t at = 0; at < std::min(members.size(), most_shown); ++at) {
    text += fmt::format("{} -> ", quote(members[at]));
  }
  if (members.size() > most_shown) text += fmt::format("{} more -> ", members.size() - most_shown);
  return text + quote(members[0]);
}

void refuse_cycle(const Span& span, const std::vector<std::string_view>& members) {
  fail(span, fmt::format("{} depends on itself, in the cycle {}", quote(members[0]),
                         cycle_text(members)));
}

GraphIndex::GraphIndex(const Graph& graph) : graph_(graph) {
  for (std::size_t at = 0; at < graph.inputs.size(); ++at) {
    const Input& input = graph.inputs[at];
    define({Definition::Kind::input, at, input.name, &input.span, nullptr});
  }
  for (std::size_t at = 0; at < graph.parameters.size(); ++at) {
    const Parameter& parameter = graph.parameters[at];
    const Syntax* formula = parameter.value ? nullptr : parameter.formula.get();
    define({Definition::Kind::parameter, at, parameter.name, &parameter.span, formula});
  }
  for (std::size_t at = 0; at < graph.nodes.size(); ++at) {
    const Node& node = graph.nodes[at];
    define({Definition::Kind::node, at, node.name, &node.span, node.formula.get()});
    definitions_.back().next = node.next.get();
  }
  for (std::size_t at = 0; at < definitions_.size(); ++at) {
    Definition& definition = definitions_[at];
    const bool is_table = definition.kind == Definition::Kind::parameter;
    if (definition.formula != nullptr) definition.uses = uses_in(*definition.formula, is_table);
    if (definition.next != nullptr) definition.next_uses = uses_in(*definition.next, false);
    const std::size_t dot = definition.name.rfind('.');
    if (dot == std::string_view::npos) continue;
    const std::optional<std::size_t> table = find(definition.name.substr(0, dot));
    if (table && definitions_[*table].kind == Definition::Kind::parameter) {
      definitions_[*table].companions.push_back(at);
    }
  }
  sort();
}

std::optional<std::size_t> GraphIndex::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

void GraphIndex::define(Definition definition) {
  const auto [taken, is_new] = by_name_.emplace(definition.name, definitions_.size());
  if (!is_new) {
    const Span* first = definitions_[taken->second].span;
    const Span* second = definition.span;
    if (first->offset > second->offset) std::swap(first, second);
    fail(*second,
         fmt::format("the name {} is already taken{}", quote(definition.name),
                     first->file ? fmt::format(" on line {}", place_of(*first).line) : ""),
         "inputs, uniforms, tables and nodes share one namespace.");
  }
  definitions_.push_back(std::move(definition));
}

std::vector<std::size_t> GraphIndex::uses_in(const Syntax& formula, bool is_table) const {
  std::vector<std::size_t> uses;
  walk_tree(formula, [&](const Syntax& syntax) {
    if (syntax.kind != Syntax::Kind::name || (is_table && syntax.text == "i")) return;
    const std::optional<std::size_t> used = find(syntax.text);
    if (!used) {
      if (builtin_constant(syntax.text) == nullptr) refuse_unknown(syntax.text, syntax.span);
      return;
    }
    uses.push_back(*used);
  });
  return uses;
}

void GraphIndex::refuse_unknown(std::string_view name, const Span& span) const {
  std::vector<std::string> names;
  std::string help;
  for (const Definition& definition : definitions_) {
    if (definition.name.find('.') != std::string_view::npos) continue;
    names.emplace_back(definition.name);
    const std::string_view rest =
        definition.name.substr(std::min(name.size(), definition.name.size()));
    if (definition.name.starts_with(name) &&
        !is_identifier(fmt::format("_{}", rest.substr(0, 1)))) {
      help = fmt::format("to use {} in an expression, put it in backquotes: `{}`.",
                         quote(definition.name), definition.name);
    }
  }
  if (name == "np" || name == "numpy" || name == "math") help = no_methods_help;
  if (const auto node = find(name.substr(0, name.find('.')));
      node && definitions_[*node].kind == Definition::Kind::node) {
    const std::string_view field = name.substr(name.find('.') + 1);
    help = fmt::format("if {} is one of the op's results, give it a node: {} = \"{}\".",
                       quote(field), field, name);
  }
  if (help.empty()) help = suggest(name, names);
  if (graph_.ops && graph_.ops->find(name) != nullptr) {
    help += fmt::format("{}To use the op, call it: {}(...).", help.empty() ? "" : " ", name);
  }
  fail(span, fmt::format("unknown name {}", quote(name)), help);
}

void GraphIndex::sort() {
  DependencySort sorted(
      definitions_.size(),
      [&](std::size_t at) -> const std::vector<std::size_t>& { return definitions_[at].uses; });
  const auto add = [&](std::size_t root) {
    const std::vector<std::size_t> cycle = sorted.add(root);
    if (cycle.empty()) return;
    std::vector<std::string_view> names;
    names.reserve(cycle.size());
    for (const std::size_t member : cycle) names.push_back(definitions_[member].name);
    refuse_cycle(*definitions_[cycle[0]].span, names);
  };
  for (const Output& output : graph_.outputs) {
    const std::optional<std::size_t> named = find(output.name);
    if (!named) refuse_unknown(output.name, output.span);
    add(*named);
  }
  // The order grows meanwhile, by what the states need for the next run.
  for (std::size_t place = 0; place < sorted.order().size(); ++place) {
    Definition& live = definitions_[sorted.order()[place]];
    live.live = true;
    for (const std::size_t used : live.next_uses) add(used);
  }
  for (std::size_t at = 0; at < definitions_.size(); ++at) add(at);
  order_ = sorted.order();
}

}  // namespace perch
