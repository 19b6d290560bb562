#pragma once
#include <span>
#include <string>
#include <vector>

namespace perch::csv {

struct Selection {
  std::vector<std::size_t> columns;
  bool is_matrix = false;  // a pattern or a list gives two axes, even for one column
};

// The columns whose names `wanted`, or a part of that list, asks for. "*" asks for no name.
[[nodiscard]] std::vector<std::size_t> columns_named_by(const std::string& wanted,
                                                        std::span<const std::string> names);

// `wanted` is a name, a pattern with * and ?, a position such as "#2", or a list of those with
// commas. Letter case, and a space for "_", count only where they tell columns apart. A column with
// no name has "". `header_settings` would take the first row of data as names.
[[nodiscard]] Selection select_columns(const std::string& wanted,
                                       std::span<const std::string> names, const std::string& path,
                                       const std::string& header_settings = {});

}  // namespace perch::csv
