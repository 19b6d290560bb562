#pragma once
#include <span>
#include <string>
#include <vector>

namespace perch::csv {

struct Selection {
  std::vector<std::size_t> columns;
  bool is_matrix = false;  // a pattern or a list gives two axes, even for one column
};

// Whether `wanted`, or a part of that list, names one of the columns.
[[nodiscard]] bool names_any(const std::string& wanted, std::span<const std::string> names);

// `wanted` is a name, a pattern with * and ?, a position such as "#2", or a list of those with
// commas. Letter case, and a space for "_", count only where they tell columns apart. A column with
// no name has "".
[[nodiscard]] Selection select_columns(const std::string& wanted,
                                       std::span<const std::string> names, const std::string& path);

}  // namespace perch::csv
