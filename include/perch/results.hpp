#pragma once
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "perch/array.hpp"

namespace perch {

/// The outputs of one run, in the pipeline's order.
class PERCH_API Results {
 public:
  struct Entry {
    std::string name;
    Array array;
  };

  Results() = default;
  explicit Results(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  /// Throws if there is no such output. A copy of the array may outlive this object.
  const Array& operator[](std::string_view name) const&;
  Array operator[](std::string_view name) const&& { return (*this)[name]; }

  [[nodiscard]] std::size_t size() const noexcept { return entries_.size(); }
  [[nodiscard]] auto begin() const noexcept { return entries_.begin(); }
  [[nodiscard]] auto end() const noexcept { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

}  // namespace perch
