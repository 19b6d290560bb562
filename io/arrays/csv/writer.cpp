#include "io/arrays/csv/writer.h"

#include <algorithm>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/base/types/element_text.h"
#include "io/arrays/csv/rows.h"
#include "io/file/file_error.h"
#include "io/file/number_syntax.h"
#include "io/file/output_file.h"

namespace perch::csv {
namespace {

std::int64_t rows_in(const NamedArray& array) {
  if (!array.values) return std::ssize(array.text);
  return array.values.shape().empty() ? 1 : array.values.shape()[0];
}

bool has_two_axes(const NamedArray& array) { return array.values.shape().size() == 2; }

std::int64_t columns_in(const NamedArray& array) {
  return has_two_axes(array) ? array.values.shape()[1] : 1;
}

// Whether a spreadsheet would run the text, rather than show it.
bool is_formula(std::string_view text) {
  if (text.find_first_of("=@\t\r") == 0) return true;
  return text.find_first_of("+-") == 0 && kind_of(text) != CellKind::number &&
         std::any_of(text.begin(), text.end(), is_letter);
}

void append_text_cell(std::string& line, std::string_view text) {
  const bool quoted = text.find_first_of(",;|\t\"\r\n#") < text.size() ||
                      text.find_first_of(" /%`") == 0 || text.ends_with(' ');
  if (quoted) line += '"';
  if (is_formula(text)) line += '\'';
  for (const char letter : text) line.append(letter == '"' ? 2 : 1, letter);
  if (quoted) line += '"';
}

}  // namespace

void check_arrays(const std::string& path, const std::vector<NamedArray>& arrays) {
  for (const NamedArray& array : arrays) {
    if (array.values.shape().size() > 2 || columns_in(array) == 0 ||
        columns_in(array) > limits::csv_columns_written) {
      fail_in(path,
              fmt::format("{} has the shape {}, which a CSV file cannot hold", quote(array.name),
                          array.values.shape()),
              "reshape it to rows and columns, or save a .npy file.");
    }
    if (rows_in(array) != rows_in(arrays[0])) {
      fail_in(
          path,
          fmt::format("{} and {} differ in their number of rows: {} and {}", quote(arrays[0].name),
                      quote(array.name), rows_in(arrays[0]), rows_in(array)),
          "write them to separate files.");
    }
  }
}

void write_header(OutputFile& file, const std::vector<NamedArray>& arrays, char delimiter) {
  std::string line;
  for (const NamedArray& array : arrays) {
    for (std::int64_t column = 0; column < columns_in(array); ++column) {
      const bool labelled =
          std::ssize(array.labels) == columns_in(array) && !array.labels[column].empty();
      append_text_cell(line, !has_two_axes(array) ? array.name
                             : labelled ? fmt::format("{}_{}", array.name, array.labels[column])
                                        : fmt::format("{}_{}", array.name, column));
      line += delimiter;
    }
  }
  line.back() = '\n';
  file.write(line);
}

void write_rows(OutputFile& file, const std::vector<NamedArray>& arrays, char delimiter) {
  constexpr std::size_t batch_bytes = 1 << 16;
  std::string text;
  for (std::int64_t row = 0; row < rows_in(arrays[0]); ++row) {
    for (const NamedArray& array : arrays) {
      for (std::int64_t column = 0, columns = columns_in(array); column < columns; ++column) {
        if (array.values) {
          append_element(text, array.values.view(), row * columns + column);
        } else {
          append_text_cell(text, array.text[row]);
        }
        text += delimiter;
      }
    }
    text.back() = '\n';
    if (text.size() >= batch_bytes) {
      file.write(text);
      text.clear();
    }
  }
  file.write(text);
}

}  // namespace perch::csv
