#include "core/graph/op_nodes.h"

#include <set>
#include <unordered_map>

#include "core/base/text.h"
#include "core/graph/graph_index.h"
#include "core/graph/op_binding.h"
#include "core/graph/op_loop.h"
#include "core/language/syntax_walk.h"

namespace perch {

void order_nodes(Op& op) {
  std::unordered_map<std::string_view, std::size_t> positions;
  for (const Node& node : op.nodes) {
    if (positions.emplace(node.name, positions.size()).second) continue;
    fail(node.span, fmt::format("op {} has two nodes named {}", quote(op.name), quote(node.name)));
  }
  for (const OpParameter& parameter : op.parameters) {
    if (const auto taken = positions.find(parameter.name); taken != positions.end()) {
      fail(op.nodes[taken->second].span, fmt::format("op {} already has a parameter named {}",
                                                     quote(op.name), quote(parameter.name)));
    }
  }
  std::vector<std::vector<std::size_t>> uses(op.nodes.size());
  for (std::size_t at = 0; at < uses.size(); ++at) {
    walk_tree(*op.nodes[at].formula, [&](const Syntax& syntax) {
      if (syntax.kind != Syntax::Kind::name) return;
      const auto used = positions.find(syntax.text);
      if (used != positions.end()) uses[at].push_back(used->second);
    });
  }
  DependencySort sorted(
      uses.size(), [&](std::size_t at) -> const std::vector<std::size_t>& { return uses[at]; });
  for (std::size_t at = 0; at < uses.size(); ++at) {
    const std::vector<std::size_t> cycle = sorted.add(at);
    if (cycle.empty()) continue;
    std::vector<std::string_view> names;
    names.reserve(cycle.size());
    for (const std::size_t member : cycle) names.push_back(op.nodes[member].name);
    refuse_cycle(op.nodes[cycle[0]].span, names);
  }
  std::vector<Node> ordered;
  ordered.reserve(uses.size());
  for (const std::size_t at : sorted.order()) ordered.push_back(op.nodes[at]);
  op.nodes = std::move(ordered);
}

SyntaxPtr results_formula(const std::vector<Node>& outputs, const Span& span) {
  Syntax results{.kind = Syntax::Kind::results, .span = span};
  std::set<std::string_view> names;
  for (const Node& output : outputs) {
    if (!names.insert(output.name).second) {
      fail(output.span, fmt::format("{} is an output twice", quote(output.name)));
    }
    results.keywords.push_back(output.name);
    results.items.push_back(output.formula);
  }
  return make_syntax(std::move(results));
}

std::vector<const Syntax*> formulas_of(const Op& op) {
  std::vector<const Syntax*> formulas;
  const auto add = [&](const SyntaxPtr& formula) {
    if (formula) formulas.push_back(formula.get());
  };
  for (const Node& node : op.nodes) add(node.formula);
  if (op.loop) {
    add(op.loop->rounds);
    add(op.loop->along);
    for (const Node& value : op.loop->start) add(value.formula);
    for (const Node& value : op.loop->next) add(value.formula);
    add(op.loop->until);
  }
  add(op.formula);
  return formulas;
}

void check_names_in_body(const Op& op) {
  std::set<std::string> names;
  for (const OpParameter& parameter : op.parameters) names.insert(parameter.name);
  for (const Node& node : op.nodes) names.insert(node.name);
  if (op.loop) {
    names.emplace(round_name);
    for (const Node& value : op.loop->start) names.insert(value.name);
  }
  const char* others = op.loop ? ", node or carried value" : op.nodes.empty() ? "" : " or node";
  const auto check = [&](const Syntax& syntax) {
    if (syntax.kind != Syntax::Kind::name || names.contains(syntax.text) ||
        builtin_constant(syntax.text) != nullptr) {
      return;
    }
    fail(syntax.span,
         fmt::format("op {} has no parameter{} {}", quote(op.name), others, quote(syntax.text)),
         suggest(syntax.text, std::vector(names.begin(), names.end())));
  };
  for (const Syntax* formula : formulas_of(op)) walk_tree(*formula, check);
}

}  // namespace perch
