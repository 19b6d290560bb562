#include "runtime/files/text_keys.h"

#include <algorithm>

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

std::vector<std::string> names_of_rows(const TextKeys& keys, const View& numbers) {
  std::vector<std::string> names(numbers.size());
  for (std::int64_t row = 0; row < numbers.size(); ++row) {
    names[row] = keys.names.at(load_word(numbers.data, numbers.type, row));
  }
  return names;
}

}  // namespace

std::set<std::string> names_used_as_keys(const Graph& graph) {
  std::vector<const Syntax*> pending;
  for (const Node& node : graph.nodes) {
    pending.insert(pending.end(), {node.formula.get(), node.next.get()});
  }
  std::set<std::string> names;
  for (std::set<const Syntax*> seen; !pending.empty();) {
    const Syntax* formula = pending.back();
    pending.pop_back();
    if (formula == nullptr || !seen.insert(formula).second) continue;
    const Syntax* keys = keys_of(graph, *formula);
    if (keys != nullptr && keys->kind == Syntax::Kind::name) names.insert(keys->text);
    for (const SyntaxPtr& item : formula->items) pending.push_back(item.get());
  }
  return names;
}

void write_out_keys(const TextKeys& keys, const std::string& path, std::vector<NamedArray>& arrays,
                    const std::function<void(const std::string&)>& warn) {
  const auto is_result = [&](const NamedArray& array) {
    return array.values && !array.values.shape().empty() && array.name != keys.input;
  };
  const auto first_in = [&](KeyOrder order) {
    return std::ranges::find_if(arrays, [&](const NamedArray& array) {
      const auto found = keys.orders.find(array.name);
      return found != keys.orders.end() && found->second == order;
    });
  };
  const bool is_by_key = first_in(KeyOrder::by_key) != arrays.end();
  const auto result =
      is_by_key ? first_in(KeyOrder::by_key) : std::ranges::find_if(arrays, is_result);
  const auto rearranged = first_in(KeyOrder::rearranged);
  for (NamedArray& array : arrays) {
    if (array.name != (array.values ? keys.input : keys.column)) continue;
    if (array.values)
      array = {.name = array.name, .text = names_of_rows(keys, array.values.view())};
    if (result == arrays.end()) continue;
    const std::int64_t rows = result->values.shape()[0];
    if (rearranged != arrays.end()) {
      warn(
          fmt::format("{}: {} comes of a sort or a lookup, but the names in {} stay in the order "
                      "in which they first appear",
                      path, quote(rearranged->name), quote(array.name)));
    }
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
