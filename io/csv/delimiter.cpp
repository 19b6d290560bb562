#include "io/csv/delimiter.h"

#include <algorithm>

#include "io/number_syntax.h"

namespace perch::csv {
namespace {

// Two points for a row of numbers. Commas and spaces also occur within cells, so they get only one
// where text remains. A header of the same width breaks a tie.
std::size_t delimiter_score(const std::vector<SampleRow>& rows, char delimiter) {
  const bool occurs_in_cells = delimiter == ',' || delimiter == ' ';
  std::size_t score = 0;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const SampleRow& row = rows[at];
    if (row.cells.size() < 2 || row.count(CellKind::number) == 0) continue;
    // "1,<tab>2" is padded, not separated, by the tab.
    if (row.cells[0].ends_with(',') || row.cells[0].ends_with(';')) continue;
    if (score == 0 && at > 0 && rows[at - 1].cells.size() == row.cells.size()) ++score;
    score += occurs_in_cells && row.count(CellKind::word) + row.count(CellKind::stamp) > 0 ? 1 : 2;
  }
  return score;
}

}  // namespace

std::size_t SampleRow::count(CellKind kind) const {
  return std::count(kinds.begin(), kinds.end(), kind);
}

std::size_t SampleRow::filled_width() const {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

std::vector<SampleRow> sample_rows(std::string_view text, char delimiter) {
  constexpr std::size_t most_rows = 500;
  constexpr std::size_t enough_rows = 8;
  constexpr std::size_t enough_numbers = 1000;
  std::vector<SampleRow> rows;
  std::size_t numbers = 0;
  RowReader reader(text, delimiter);
  for (SampleRow row; rows.size() < most_rows && reader.next(row);) {
    row.kinds.resize(row.cells.size());
    std::transform(row.cells.begin(), row.cells.end(), row.kinds.begin(), kind_of);
    numbers += row.count(CellKind::number);
    rows.push_back(row);
    if (rows.size() >= enough_rows && numbers >= enough_numbers) break;
  }
  return rows;
}

char detect_delimiter(std::string_view text, char decimal) {
  // Every delimiter is judged on the same whole lines.
  constexpr std::size_t enough_bytes = 1 << 15;
  constexpr int enough_lines = 4;
  const std::vector<SampleRow> lines = sample_rows(text, no_delimiter);
  if (lines.empty()) return ',';
  std::size_t last = 0;
  std::size_t bytes = 0;
  std::size_t lone_numbers = 0;
  for (;; ++last) {
    const std::string_view line = lines[last].text;
    lone_numbers += lines[last].count(CellKind::number) > 0 && line.find(',') > line.size() ? 1 : 0;
    bytes += line.size();
    if (last + 1 == lines.size() || (last >= enough_lines && bytes > enough_bytes)) break;
  }
  text = text.substr(0, lines[last].text.data() + lines[last].text.size() - text.data());

  const bool comma_separates =
      decimal != ',' || text.find("\",") < text.size() || text.find(",\"") < text.size();
  char best = 0;
  std::size_t best_score = 0;
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    if (text.find(delimiter) > text.size() || (delimiter == ',' && !comma_separates)) continue;
    const std::size_t score = delimiter_score(sample_rows(text, delimiter), delimiter);
    if (score > best_score) {
      best = delimiter;
      best_score = score;
    }
  }
  if (best_score > 0 && (best_score >= 2 * lone_numbers || best == ';')) return best;
  // With no numbers to go by, the names decide.
  for (const char delimiter : {'\t', ';', '|'}) {
    if (lone_numbers == 0 && lines[last].text.find(delimiter) != std::string_view::npos)
      return delimiter;
  }
  return comma_separates ? ',' : no_delimiter;
}

}  // namespace perch::csv
