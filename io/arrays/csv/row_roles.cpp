#include "io/arrays/csv/row_roles.h"

#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "io/file/number_syntax.h"
#include "io/file/text_file.h"

namespace perch::csv {
namespace {

// Of the rows that hold numbers, and of a header above them.
std::size_t commonest_width(std::span<const SampleRow> rows, std::size_t header_rows) {
  std::map<std::size_t, std::size_t> votes{{rows.back().cells.size(), 0}};
  for (std::size_t at = std::max<std::size_t>(header_rows, 1) - 1; at < rows.size(); ++at) {
    const std::size_t cells = rows[at].cells.size();
    const bool heads = at + 1 < rows.size() && rows[at + 1].cells.size() == cells &&
                       rows[at + 1].count(CellKind::number) > 0;
    if (heads || (at >= header_rows && rows[at].count(CellKind::number) > 0)) ++votes[cells];
  }
  const auto fewer = [](const auto& a, const auto& b) { return a.second < b.second; };
  return std::max_element(votes.rbegin(), votes.rend(), fewer)->first;
}

bool is_bracketed(std::string_view cell) { return cell.starts_with('(') || cell.starts_with('['); }

struct Fit {
  int like = 0;    // cells that are like their columns
  int unlike = 0;  // text where a column has none of that kind
};

Fit fit_of(const SampleRow& row, std::span<const CellKind> kinds) {
  Fit fit;
  for (std::size_t column = 0; column < kinds.size(); ++column) {
    const CellKind kind = row.kind(column);
    if (kinds[column] == CellKind::word || kind == CellKind::empty) continue;
    if (kind == kinds[column] || kind == CellKind::number) ++fit.like;
    if (kind != kinds[column] && is_text(kind)) ++fit.unlike;
  }
  return fit;
}

}  // namespace

std::vector<CellKind> column_kinds(std::span<const SampleRow> rows, std::size_t header_rows) {
  const std::size_t common = commonest_width(rows, header_rows);
  std::vector<std::map<CellKind, int>> counts(common);
  std::size_t filled = 1;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const SampleRow& row = rows[at];
    if (row.cells.size() != common) continue;
    filled = std::max(filled, row.filled_width());
    const std::size_t words = row.count(CellKind::word);
    if (at < header_rows || words == row.filled_width() ||
        (at == 0 && rows.size() > 1 && words > 0))
      continue;
    for (std::size_t column = 0; column < common; ++column) ++counts[column][row.kinds[column]];
  }
  std::vector<CellKind> kinds(filled, CellKind::empty);
  for (std::size_t column = 0; column < filled; ++column) {
    int most = 1;
    for (const CellKind kind : {CellKind::word, CellKind::number_like, CellKind::number}) {
      if (counts[column][kind] >= most) kinds[column] = kind;
      most = std::max(most, counts[column][kind]);
    }
  }
  return kinds;
}

RowRole role_of(const SampleRow& row, std::span<const CellKind> kinds) {
  if (row.cells.size() < kinds.size() || row.filled_width() > kinds.size()) return RowRole::title;
  const Fit fit = fit_of(row, kinds);
  const std::size_t words = row.count(CellKind::word);
  if (fit.unlike == 0) return fit.like > 0 || words < kinds.size() ? RowRole::data : RowRole::names;
  if (fit.like > 0 || words == 0) return RowRole::mixed;
  // A spreadsheet pads a title to the table's width.
  return kinds.size() > 1 && row.filled_width() == 1 ? RowRole::title : RowRole::names;
}

bool holds_no_data(const SampleRow& row, std::span<const CellKind> kinds) {
  const Fit fit = fit_of(row, kinds);
  return fit.like == 0 && fit.unlike > 0 && row.count(CellKind::word) > 0 && !is_of_dashes(row);
}

std::vector<std::string_view> cells_over_numbers(const SampleRow& row,
                                                 std::span<const CellKind> kinds) {
  std::vector<std::string_view> cells;
  for (std::size_t column = 0; column < std::min(kinds.size(), row.cells.size()); ++column) {
    if (kinds[column] == CellKind::number) cells.push_back(row.cells[column]);
  }
  return cells;
}

std::size_t end_of_key_values(std::span<const SampleRow> rows, std::span<const CellKind> kinds) {
  if (kinds.size() == 1 || role_of(rows[0], kinds) == RowRole::names) return 0;
  for (std::size_t at = 1; at < rows.size() && rows[at - 1].kind(0) == CellKind::word; ++at) {
    if (rows[at].after_gap && role_of(rows[at], kinds) == RowRole::names) return at;
  }
  return 0;
}

bool counts_from_zero(const SampleRow& row) {
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    if (row.cells[column] != (column == 0 ? "" : fmt::to_string(column - 1))) return false;
  }
  return true;
}

bool is_quoted_as_by_r(const SampleRow& header, const SampleRow& row) {
  const auto is_quoted = [](const Row& whole, std::string_view cell) {
    return whole.text.substr(0, cell.data() - whole.text.data()).ends_with('"');
  };
  return is_quoted(header, header.cells[0]) && is_quoted(row, row.cells[0]) &&
         row.kinds[0] != CellKind::number_like &&
         std::ranges::any_of(row.cells,
                             [&](std::string_view cell) { return !is_quoted(row, cell); });
}

bool may_be_numbered_header(std::span<const SampleRow> rows) {
  std::vector<Word> numbers;
  for (const std::string_view cell : cells_over_numbers(rows[0], rows[0].kinds)) {
    if (cell.size() > 4 || !std::ranges::all_of(cell, is_digit)) return false;
    numbers.push_back(parse_number(cell, Type::u16).value_or(0));
    if (numbers.back() != numbers[0] + numbers.size() - 1) return false;
  }
  const auto has_mark = [](std::string_view cell) {
    return cell.find_first_of(".,") < cell.size();
  };
  bool has_point_zero = false;
  for (const SampleRow& row : rows.subspan(1)) {
    if (!std::ranges::any_of(row.cells, has_mark)) return false;
    for (const std::string_view cell : row.cells) has_point_zero |= cell.ends_with(".0");
  }
  // A table may well begin with "0" or "0,1", but then its writer would not put "2.0" below.
  return rows.size() > 1 && (numbers.size() > 2 || (numbers.size() == 2 && numbers[0] > 1900) ||
                             (!numbers.empty() && numbers[0] == 0 && has_point_zero));
}

bool may_be_data_of_another_table(const SampleRow& row) {
  if (row.kind(0) != CellKind::number_like) return false;
  return std::ranges::any_of(std::string_view(",;\t| "), [&](char delimiter) {
    Row split;
    return RowReader(row.text, delimiter).next(split) &&
           std::ranges::count(split.cells, CellKind::number, kind_of) > 0;
  });
}

bool is_of_dashes(const SampleRow& row) {
  return row.filled_width() > 0 && row.text.find_first_not_of("-=+|:,; \t\"") > row.text.size();
}

bool is_known_unit(std::string_view cell) {
  constexpr std::string_view prefixes[] = {"",  "G", "M", "k", "h", "c",
                                           "m", "µ", "μ", "u", "n", "p"};
  constexpr std::string_view units[] = {"s",   "m",  "g",    "A",    "K",      "V",     "W",   "N",
                                        "J",   "C",  "F",    "T",    "L",      "l",     "h",   "Hz",
                                        "Pa",  "dB", "°C",   "°F",   "bar",    "°",     "Ohm", "Ω",
                                        "m/s", "%",  "degC", "Volt", "Second", "second"};
  if (is_bracketed(cell)) {
    // An accountant's "(1.5)" and C's "(null)" stand for values, but "[1]" and "[-]" for no unit.
    const std::string_view inner = without_blanks(cell.substr(1, cell.find_first_of(")]") - 1));
    const CellKind kind = kind_of(inner);
    return inner == "1" || inner == "-" || kind == CellKind::word || kind == CellKind::empty ||
           (kind == CellKind::number_like && std::ranges::any_of(inner, is_letter));
  }
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) {
    return cell.starts_with(prefix) && std::ranges::count(units, cell.substr(prefix.size())) > 0;
  });
}

bool is_of_units(std::span<const std::string_view> cells) {
  return std::ranges::all_of(cells, may_be_unit) && std::ranges::any_of(cells, is_known_unit);
}

bool may_be_unit(std::string_view cell) {
  constexpr std::string_view no_reading[] = {"OL", "ND", "NC", "NR", "NS", "XX",
                                             "X",  "x",  "*",  "**", "."};
  if (is_bracketed(cell)) return is_known_unit(cell);
  if (cell.size() <= 2) return std::ranges::count(no_reading, cell) == 0;
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  const auto is_upper = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  return is_known_unit(cell) || cell.starts_with("---") ||
         (cell.size() <= 5 && !std::ranges::all_of(cell, is_upper) &&
          !std::ranges::all_of(cell.substr(1), is_lower));
}

bool may_be_name(std::string_view cell) {
  return kind_of(cell.substr(cell.rfind(' ') + 1)) != CellKind::number;
}

}  // namespace perch::csv
