#include "runtime/engine/liveness.h"

#include <string_view>
#include <unordered_map>
#include <unordered_set>

namespace perch {

Liveness liveness_of(const Graph& graph) {
  std::unordered_map<std::string_view, const Syntax*> formulas;
  for (const Node& node : graph.nodes) formulas.emplace(node.name, node.formula.get());
  for (const Parameter& parameter : graph.parameters) {
    if (parameter.formula) formulas.emplace(parameter.name, parameter.formula.get());
  }

  std::unordered_set<std::string_view> named;
  std::unordered_set<const Syntax*> seen;
  std::vector<const Syntax*> pending;
  const auto reach = [&](std::string_view name) {
    const auto formula = formulas.find(name);
    if (named.insert(name).second && formula != formulas.end()) pending.push_back(formula->second);
  };
  for (const Output& output : graph.outputs) reach(output.name);
  while (!pending.empty()) {
    const Syntax* syntax = pending.back();
    pending.pop_back();
    if (syntax == nullptr || !seen.insert(syntax).second) continue;
    if (syntax->kind == Syntax::Kind::name) reach(syntax->text);
    for (const SyntaxPtr& item : syntax->items) pending.push_back(item.get());
  }

  Liveness live;
  for (const Input& input : graph.inputs) live.inputs.push_back(named.contains(input.name));
  for (const Node& node : graph.nodes) live.nodes.push_back(named.contains(node.name));
  return live;
}

}  // namespace perch
