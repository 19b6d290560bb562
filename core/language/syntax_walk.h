#pragma once
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

namespace perch {

// Gives `combine(node, values of its items)` for the root, working from the leaves. A node that is
// shared is combined once, and depth costs no stack.
template <class Value, class Tree, class Combine>
Value fold_tree(const Tree& root, Combine&& combine) {
  struct Visit {
    const Tree* node;
    bool shared;
    std::size_t next = 0;
  };
  std::vector<Visit> path{{&root, false}};
  std::vector<Value> values;
  std::unordered_map<const Tree*, Value> of_shared;
  while (!path.empty()) {
    Visit& visit = path.back();
    const auto& items = visit.node->items;
    if (visit.next < items.size()) {
      const auto& item = items[visit.next++];
      if (const auto known = of_shared.find(item.get()); known != of_shared.end()) {
        values.push_back(known->second);
      } else {
        path.push_back({item.get(), item.use_count() > 1});
      }
      continue;
    }
    Value value = combine(*visit.node, std::span(values).last(items.size()));
    values.resize(values.size() - items.size());
    if (visit.shared) of_shared.emplace(visit.node, value);
    values.push_back(std::move(value));
    path.pop_back();
  }
  return std::move(values.back());
}

// Calls `visit(node)` once for each node, items first.
template <class Tree, class Visitor>
void walk_tree(const Tree& root, Visitor&& visit) {
  fold_tree<char>(root, [&](const Tree& node, std::span<char>) {
    visit(node);
    return char{};
  });
}

}  // namespace perch
