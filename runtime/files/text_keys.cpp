#include "runtime/files/text_keys.h"

#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "core/base/types/types.h"
#include "core/graph/op_binding.h"
#include "io/file/file_error.h"

namespace perch::files {
namespace {

// Null unless `formula` is a call that groups by keys.
const Syntax* keys_of(const Graph& graph, const Syntax& formula) {
  if (formula.kind != Syntax::Kind::call || graph.ops->find(formula.text) == nullptr)
    return nullptr;
  const BoundCall call = bind_call(*graph.ops, formula);
  const std::vector<OpParameter>& parameters = call.op->parameters;
  const std::string_view name = formula.text == "bincount" ? "x" : "keys";
  const std::size_t at =
      std::ranges::find(parameters, name, &OpParameter::name) - parameters.begin();
  if (at == parameters.size() || call.items[at] == BoundCall::by_default) return nullptr;
  return formula.items[call.items[at]].get();
}

// Those of the calls that the nodes `roots` are made of.
std::set<std::string> keys_behind(const Graph& graph, const std::vector<std::string>& roots,
                                  bool enters_lookups) {
  std::map<std::string_view, const Syntax*> unseen;
  for (const Node& node : graph.nodes) unseen.emplace(node.name, node.formula.get());
  std::vector<const Syntax*> pending;
  const auto follow = [&](const std::string& name) {
    if (const auto node = unseen.extract(name)) pending.push_back(node.mapped());
  };
  std::ranges::for_each(roots, follow);
  std::set<std::string> names;
  for (std::set<const Syntax*> seen; !pending.empty();) {
    const Syntax* formula = pending.back();
    pending.pop_back();
    if (formula == nullptr || !seen.insert(formula).second) continue;
    if (formula->kind == Syntax::Kind::name) {
      follow(formula->text);
    } else if (enters_lookups || (formula->text != "subscript" && formula->text != "take")) {
      const Syntax* keys = keys_of(graph, *formula);
      if (keys != nullptr && keys->kind == Syntax::Kind::name) names.insert(keys->text);
      for (const SyntaxPtr& item : formula->items) pending.push_back(item.get());
    }
  }
  return names;
}

std::vector<std::string> names_of_rows(const TextKeys& keys, const View& numbers) {
  std::vector<std::string> names(numbers.size());
  for (std::int64_t row = 0; row < numbers.size(); ++row) {
    names[row] = keys.names.at(load_word(numbers.data, numbers.type, row));
  }
  return names;
}

}  // namespace

std::set<std::string> names_used_as_keys(const Graph& graph) {
  std::vector<std::string> nodes;
  nodes.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) nodes.push_back(node.name);
  return keys_behind(graph, nodes, true);
}

void write_out_keys(const TextKeys& keys, const Graph& graph, const std::string& path,
                    std::vector<NamedArray>& arrays,
                    const std::function<void(const std::string&)>& warn) {
  const auto is_result = [&](const NamedArray& array) {
    return array.values && !array.values.shape().empty() && array.name != keys.input;
  };
  const auto result = std::ranges::find_if(arrays, is_result);
  for (NamedArray& array : arrays) {
    if (array.name != (array.values ? keys.input : keys.column)) continue;
    if (array.values)
      array = {.name = array.name, .text = names_of_rows(keys, array.values.view())};
    if (result == arrays.end()) continue;
    const std::int64_t rows = result->values.shape()[0];
    const bool is_by_key = keys_behind(graph, {result->name}, false).contains(keys.input);
    if (rows == std::ssize(array.text)) {
      if (!is_by_key || rows == std::ssize(keys.names)) continue;
      warn(
          fmt::format("{}: {} has as many rows as {}, so that is written row by row; for one row "
                      "a key, leave out the length",
                      path, quote(result->name), quote(array.name)));
    } else if (is_by_key || rows == std::ssize(keys.names)) {
      if (rows < std::ssize(keys.names)) {
        fail_in(path,
                fmt::format("{} has {} keys, but {} has only {} rows", quote(array.name),
                            keys.names.size(), quote(result->name), rows),
                "give a larger length, or none.");
      }
      array.text = keys.names;
      array.text.resize(rows);
    }
  }
}

}  // namespace perch::files
