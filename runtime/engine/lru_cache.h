#pragma once
#include <algorithm>
#include <memory>
#include <vector>

namespace perch {

// Keeps the `capacity` items that were last found or added.
template <class T, std::size_t capacity>
class LruCache {
 public:
  // The most recent item that `matches`, or null. Allocates nothing.
  template <class Predicate>
  [[nodiscard]] std::shared_ptr<T> find(Predicate matches) {
    const auto found = std::find_if(items_.begin(), items_.end(),
                                    [&](const std::shared_ptr<T>& item) { return matches(*item); });
    if (found == items_.end()) return nullptr;
    std::rotate(items_.begin(), found, found + 1);
    return items_.front();
  }

  void add(std::shared_ptr<T> item) {
    if (items_.size() == capacity) items_.pop_back();
    items_.insert(items_.begin(), std::move(item));
  }

  void clear() { items_.clear(); }

 private:
  std::vector<std::shared_ptr<T>> items_;
};

}  // namespace perch
