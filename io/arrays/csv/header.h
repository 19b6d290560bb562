#pragma once
#include <string>
#include <vector>

#include "io/arrays/csv/sample.h"

namespace perch::csv {

struct Header {
  std::size_t first_data = 0;  // a position in the sample
  std::size_t rows = 0;        // of names and units; names may also come from a comment
  int lines_above = 0;         // it, or the data if it has no rows; 0 if no row is above
  std::vector<std::string>
      names;                    // "" where a column has none; more than `kinds` if rows are short
  std::vector<CellKind> kinds;  // what each column of data mostly holds; `empty` if nothing

  // The settings that give it `count` rows.
  [[nodiscard]] std::string settings(std::size_t count) const;
};

// Finds the names and the first row of data. Warns of any row above that one which could be data.
[[nodiscard]] Header find_header(const Sample& sample, const FileSpec& spec,
                                 const ReadOptions& options);

}  // namespace perch::csv
