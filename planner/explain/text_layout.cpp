#include "planner/explain/text_layout.h"

#include <algorithm>

#include "planner/explain/wording.h"

namespace perch::explain {
namespace {

constexpr std::size_t page_width = 100;

std::size_t letters_in(std::string_view utf8) {
  return std::count_if(utf8.begin(), utf8.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

std::string paragraph(std::string_view lead, std::string_view text) {
  const std::string words = printable(text);
  std::string lines = printable(lead);
  const std::size_t indent = letters_in(lines);
  std::size_t column = indent;
  for (std::size_t start = 0; start < words.size();) {
    const std::size_t end = std::min(words.find(' ', start), words.size());
    const std::string_view word = std::string_view(words).substr(start, end - start);
    if (column > indent && column + 1 + letters_in(word) > page_width) {
      lines += '\n' + std::string(indent, ' ');
      column = indent;
    } else if (column > indent) {
      lines += ' ';
      ++column;
    }
    lines += word;
    column += letters_in(word);
    start = end + 1;
  }
  return lines + '\n';
}

std::vector<std::string> aligned(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    // A row's last cell may run on, so it widens no column.
    for (std::size_t column = 0; column + 1 < row.size(); ++column) {
      widths[column] = std::max(widths[column], letters_in(printable(row[column])));
    }
  }
  std::vector<std::string> lines;
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string cell = printable(row[column]);
      line += cell;
      if (column + 1 < row.size()) line.append(widths[column] - letters_in(cell) + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    lines.push_back(line + '\n');
  }
  return lines;
}

}  // namespace perch::explain
