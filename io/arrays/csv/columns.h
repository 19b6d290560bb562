#pragma once
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "io/arrays/csv/advice.h"

namespace perch::csv {

struct Selection {
  std::vector<std::size_t> columns;
  bool is_matrix = false;  // a pattern or a list gives two axes, even for one column
};

// Finds columns by their names, which must outlive it. A column with no name has "".
//
// `wanted` is a name, a pattern with * and ?, a position such as "#2", or a list of those with
// commas. Letter case, and a space for "_", count only where they tell columns apart.
class ColumnIndex {
 public:
  explicit ColumnIndex(std::span<const std::string> names);

  // The columns whose names `wanted`, or a part of that list, asks for. "*" asks for no name.
  [[nodiscard]] std::vector<std::size_t> named_by(const std::string& wanted) const;
  // Fails unless each part is found. `header_advice` says where else the names might be.
  [[nodiscard]] Selection select(const std::string& wanted, const std::string& path,
                                 const std::vector<Advice>& header_advice = {}) const;

 private:
  [[nodiscard]] std::vector<std::size_t> find(std::string_view part) const;
  [[nodiscard]] std::vector<std::string_view> parts_of(std::string_view wanted) const;

  std::span<const std::string> names_;
  std::unordered_map<std::string, std::vector<std::size_t>> by_loose_name_;
};

[[nodiscard]] inline std::vector<std::size_t> columns_named_by(const std::string& wanted,
                                                               std::span<const std::string> names) {
  return wanted.empty() ? std::vector<std::size_t>() : ColumnIndex(names).named_by(wanted);
}

}  // namespace perch::csv
