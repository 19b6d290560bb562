#pragma once
#include <utility>

namespace perch::detail {

/// Deletes a node whose `items` are shared pointers to more nodes. It does not recurse, so a chain
/// of any length fits the stack.
template <class Node>
void release(Node* node) {
  auto pending = std::move(node->items);
  delete node;
  while (!pending.empty()) {
    const auto item = std::move(pending.back());
    pending.pop_back();
    // While `pending` holds its items too, deleting `item` cannot go on to delete them.
    if (item.use_count() == 1)
      pending.insert(pending.end(), item->items.begin(), item->items.end());
  }
}

}  // namespace perch::detail
