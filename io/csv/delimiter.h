#pragma once
#include <vector>

#include "io/csv/rows.h"

namespace perch::csv {

// A row from the start of a file, with the kind of each cell.
struct SampleRow : Row {
  std::vector<CellKind> kinds;

  [[nodiscard]] std::size_t count(CellKind kind) const;
  // The number of cells up to the last that is not empty.
  [[nodiscard]] std::size_t filled_width() const;
};

// The first rows of `text`: enough to judge its layout by.
[[nodiscard]] std::vector<SampleRow> sample_rows(std::string_view text, char delimiter);

// The delimiter that best splits the first rows into numbers. With a `decimal` of ',', a comma is
// chosen only if numbers are quoted.
[[nodiscard]] char detect_delimiter(std::string_view text, char decimal);

}  // namespace perch::csv
