#include "io/arrays/csv/doubts.h"

#include <algorithm>
#include <span>

#include "core/base/text.h"
#include "io/file/number_syntax.h"
#include "io/file/text_file.h"

namespace perch::csv {
namespace {

// clang-format off
constexpr std::string_view total_labels[] = {
    "total", "totals", "grand total", "sum", "summe", "gesamt", "gesamtsumme", "gesamtergebnis",
    "somme", "total général", "total general", "totale", "totaal", "suma", "summa", "Итого", "合計",
    "总计"};
// These may also name data, so their rows are read.
constexpr std::string_view summary_labels[] = {
    "subtotal", "average", "avg", "mean", "ergebnis", "zwischensumme", "mittelwert", "durchschnitt",
    "sous-total", "moyenne", "promedio"};
// clang-format on

bool is_one_of(std::string_view cell, std::span<const std::string_view> labels) {
  if (cell.ends_with(':')) cell = without_blanks(cell.substr(0, cell.size() - 1));
  return std::ranges::any_of(labels, [&](std::string_view label) {
    return label.size() == cell.size() && (label[0] | 0x20) == (cell[0] | 0x20) &&
           label == lower_case(cell);
  });
}

bool could_be_row(std::string_view comment, const Layout& layout) {
  // A blank after the mark shows that someone meant it, unless the row begins with text anyway.
  if (is_blank(comment[0]) && layout.kinds[0] != CellKind::word) return false;
  Row row;
  if (!RowReader(comment, layout.delimiter).next(row) || row.cells.size() < layout.kinds.size()) {
    return false;
  }
  for (std::size_t column = 0; column < layout.kinds.size(); ++column) {
    if (layout.kinds[column] != CellKind::word && kind_of(row.cells[column]) == CellKind::number) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool is_labelled_total(const Row& row) {
  return std::ranges::any_of(row.cells,
                             [](std::string_view cell) { return is_one_of(cell, total_labels); });
}

bool is_labelled_summary(const Row& row, const Layout& layout) {
  for (std::size_t column = 0; column < layout.kinds.size(); ++column) {
    const std::string_view cell = row.cells[column];
    if (layout.kinds[column] == CellKind::number) continue;
    if (is_one_of(cell, total_labels) || is_one_of(cell, summary_labels)) return true;
  }
  return false;
}

void for_each_hidden_row(std::string_view lines, const Layout& layout,
                         const std::function<void(std::string_view)>& visit) {
  // A spreadsheet shows a number too wide for its column as "####". Beside words, that is a rule.
  const bool may_be_too_wide =
      layout.kinds.size() == 1 && lines.find_first_not_of("# \t\r\n") > lines.size();
  while (!lines.empty()) {
    const std::size_t end = std::min(lines.find('\n'), lines.size());
    const std::string_view line = without_blanks(lines.substr(0, end));
    lines.remove_prefix(std::min(end + 1, lines.size()));
    if (!is_comment(line)) continue;
    const std::size_t text = line.find_first_not_of(line[0]);
    if (text < line.size() ? could_be_row(line.substr(text), layout)
                           : may_be_too_wide && line.size() > 1) {
      visit(line);
    }
  }
}

bool is_rounded_integer(std::string_view cell, Word value, Type type) {
  const std::size_t exact_digits = type == Type::f64 ? 15 : type == Type::f32 ? 7 : 3;
  if (cell.size() <= exact_digits || !is_float(type) ||
      !std::all_of(cell.begin() + (cell[0] == '-' ? 1 : 0), cell.end(), is_digit)) {
    return false;
  }
  const std::optional<Word> exact = parse_number(cell, Type::i64);
  return exact && *exact != convert(value, type, Type::i64);
}

void ThousandsEvidence::see(std::string_view cell) {
  if (cell.empty() || !is_digit(cell.back())) return;
  const bool has_point = cell.find('.') < cell.size();
  has_bare_ = has_bare_ || (!has_point && cell != "0");
  has_padded_ = has_padded_ || (has_point && cell.ends_with('0'));
}

}  // namespace perch::csv
