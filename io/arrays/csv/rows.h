#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace perch::csv {

// For a file of one column, whose commas are decimal marks.
inline constexpr char no_delimiter = '\n';

// Views into the file's text.
struct Row {
  std::string_view text;
  std::vector<std::string_view> cells;  // without blanks and quotes around them
  bool after_gap = false;               // whether an empty row comes just before it
  bool after_empty_cells = false;       // whether one of those has delimiters, as ",," does
  bool unclosed_quote = false;
  std::string_view above;  // the comments and empty rows since the row before

  // The number of cells up to the last that is not empty.
  [[nodiscard]] std::size_t filled_width() const;
};

// Splits text into rows, passing over comments and empty rows.
class RowReader {
 public:
  // A `delimiter` of ' ' stands for any run of spaces and tabs.
  RowReader(std::string_view text, char delimiter) : rest_(text), delimiter_(delimiter) {}

  // False at the end, where only `above` is set.
  bool next(Row& row);

 private:
  [[nodiscard]] std::size_t skip_blanks(std::size_t at) const;
  [[nodiscard]] std::size_t end_of_cell(std::size_t at) const;
  bool split(Row& row);

  std::string_view rest_;
  char delimiter_;
};

// The comments among `lines`, with their marks.
[[nodiscard]] std::vector<std::string_view> comments_in(std::string_view lines);

// A cell's text, with doubled quotes made single.
[[nodiscard]] std::string cell_text(std::string_view cell);

enum class CellKind : std::uint8_t {
  empty,
  missing,  // "n/a", "null"
  number,
  number_like,  // leads with a digit: a date, "5 kg"; also a spreadsheet's "#DIV/0!"
  word,
};

[[nodiscard]] CellKind kind_of(std::string_view cell);
[[nodiscard]] constexpr bool is_text(CellKind kind) {
  return kind == CellKind::number_like || kind == CellKind::word;
}

// The decimal mark that a number must have, or 0 if it shows none or could have either ("1,234").
[[nodiscard]] char decimal_mark_of(std::string_view cell);

}  // namespace perch::csv
