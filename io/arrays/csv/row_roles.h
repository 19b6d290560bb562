#pragma once
#include <span>
#include <vector>

#include "io/arrays/csv/sample.h"

// What a row near the top of a file is, given the `kinds` of cell that the columns hold.
namespace perch::csv {

// What each column mostly holds below the first `header_rows`. There are as many as most rows have
// cells, but for empty ones at the end.
[[nodiscard]] std::vector<CellKind> column_kinds(std::span<const SampleRow> rows,
                                                 std::size_t header_rows);

enum class RowRole : std::uint8_t { title, names, mixed, data };

[[nodiscard]] RowRole role_of(const SampleRow& row, std::span<const CellKind> kinds);
// Whether it has text over the numbers, and no cell that is like its column.
[[nodiscard]] bool holds_no_data(const SampleRow& row, std::span<const CellKind> kinds);
[[nodiscard]] std::vector<std::string_view> cells_over_numbers(const SampleRow& row,
                                                               std::span<const CellKind> kinds);
// The position after any "key,value" lines that an empty row parts from a row of names.
[[nodiscard]] std::size_t end_of_key_values(std::span<const SampleRow> rows,
                                            std::span<const CellKind> kinds);

// ",0,1,2", with which pandas heads unnamed columns.
[[nodiscard]] bool counts_from_zero(const SampleRow& row);
// Whether the names and the label of the row have quotes, and a number has none.
[[nodiscard]] bool is_quoted_as_by_r(const SampleRow& header, const SampleRow& row);
// Whether the first row has whole numbers that count up, such as years, and all others fractions.
[[nodiscard]] bool may_be_numbered_header(std::span<const SampleRow> rows);
// Whether it begins with a digit and, split at any delimiter, holds a number.
[[nodiscard]] bool may_be_data_of_another_table(const SampleRow& row);
[[nodiscard]] bool is_of_dashes(const SampleRow& row);
// A common symbol, such as "mV", or words in brackets.
[[nodiscard]] bool is_known_unit(std::string_view cell);
// Whether all may be units, and one surely is.
[[nodiscard]] bool is_of_units(std::span<const std::string_view> cells);
// "kPa" and "m/s", but not "oops" or "OL".
[[nodiscard]] bool may_be_unit(std::string_view cell);
// "volts", but not "about 1".
[[nodiscard]] bool may_be_name(std::string_view cell);

}  // namespace perch::csv
