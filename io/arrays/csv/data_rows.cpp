#include "io/arrays/csv/data_rows.h"

#include <algorithm>
#include <span>

#include "core/base/text.h"
#include "io/file/file_error.h"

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

// The most rows of a header or a footer that advice will suggest.
constexpr std::int64_t few_rows = 20;

bool is_one_of(std::string_view cell, std::span<const std::string_view> labels) {
  if (cell.ends_with(':')) cell = without_blanks(cell.substr(0, cell.size() - 1));
  return std::ranges::any_of(labels, [&](std::string_view label) {
    return label.size() == cell.size() && (label[0] | 0x20) == (cell[0] | 0x20) &&
           label == lower_case(cell);
  });
}

bool has_number(const Row& row) {
  return std::ranges::count(row.cells, CellKind::number, kind_of) > 0;
}

bool could_be_row(std::string_view comment, const Schema& schema) {
  // A blank after the mark shows that someone meant it, unless the row begins with text anyway.
  if (is_blank(comment[0]) && schema.kinds[0] != CellKind::word) return false;
  Row row;
  if (!RowReader(comment, schema.delimiter).next(row) || row.cells.size() < schema.kinds.size())
    return false;
  for (std::size_t column = 0; column < schema.kinds.size(); ++column) {
    if (schema.kinds[column] != CellKind::word && kind_of(row.cells[column]) == CellKind::number)
      return true;
  }
  return false;
}

}  // namespace

DataRows::DataRows(const Pieces& pieces, const FileSpec& spec, const ReadOptions& options)
    : pieces_(pieces),
      schema_(pieces.schema()),
      spec_(spec),
      options_(options),
      piece_(pieces.first()) {}

std::int64_t DataRows::for_each(const Visitor& visit) {
  const int footer = spec_.csv.footer.value_or(0);
  const std::int64_t end = footer > 0 ? rows_in_file() - footer : INT64_MAX;
  std::int64_t visited = 0;
  Row row;
  Row following;
  for (;; piece_ = pieces_.after(piece_)) {
    RowReader reader(piece_.data, schema_.delimiter);
    bool more = reader.next(row);
    for (; more && position_ < end; std::swap(row, following), ++position_) {
      more = reader.next(following);
      const bool is_last = !more && piece_.is_last;
      check_for_stop_after(row);
      note_lines_above(row);
      if (is_padding(row) || (is_last && is_closing_total(row))) continue;
      check_cells(row);
      note_summary(row, is_last);
      visit(row);
      ++visited;
    }
    if (!more && piece_.is_last) note_comments(row.above);
    if (more || piece_.is_last) break;
  }
  for (const Note& note : notes_) {
    warn_about(
        options_, fmt::format("{}:{}", piece_.source->name, note.first_line),
        note.count == 1 ? note.what : fmt::format("{} (and {} more)", note.what, note.count - 1));
  }
  return visited;
}

void DataRows::for_each_again(const Extent& extent, std::int64_t count, const Visitor& visit) {
  piece_ = pieces_.at(extent);
  RowReader reader(piece_.data, schema_.delimiter);
  for (Row row; count > 0;) {
    if (!reader.next(row)) fail_in(piece_.source->name, "the file changed while it was being read");
    if (is_padding(row)) continue;
    check_cells(row);
    visit(row);
    --count;
  }
}

std::int64_t DataRows::line_of(std::string_view text) const {
  return extent().lines_before + place_of(span_in(piece_.source, text)).line;
}

Error::Place DataRows::place(std::string_view text) const {
  Error::Place result = place_of(span_in(piece_.source, text));
  const std::int64_t line = line_of(text);
  result.line = static_cast<int>(line);
  return result.line == line ? result
                             : Error::Place{.file = fmt::format("{}:{}", result.file, line)};
}

void DataRows::note(std::string_view text, std::string_view what) {
  const auto found = std::ranges::find(notes_, what, &Note::what);
  ++(found == notes_.end() ? notes_.emplace_back(Note{std::string(what), line_of(text)}) : *found)
        .count;
}

std::int64_t DataRows::rows_in_file() const {
  std::int64_t count = 0;
  pieces_.each_row([&](const Row&) { return ++count > 0; });
  return count;
}

std::vector<Advice> DataRows::advice_to_leave_out(const Row& row) const {
  std::vector<Advice> advice;
  const bool may_be_header =
      !has_number(row) && (row.filled_width() > 1 || row.cells[0] == schema_.names[0]);
  if (position_ == 0 && schema_.rows > 0) {
    std::size_t rows = 0;
    pieces_.each_row(
        [&](const Row& each) { return (rows == 0 || !has_number(each)) && ++rows < few_rows; });
    advice.push_back({"if this row is part of the header", schema_.settings(schema_.rows + rows)});
  } else if (position_ == 0) {
    advice.push_back({"if this row is a title", fmt::format(":skip={}", line_of(row.text))});
  } else if (may_be_header) {
    advice.push_back(
        {"if this row is the header", fmt::format(":skip={}:header=yes", line_of(row.text) - 1)});
  }
  if (position_ == 0) return advice;
  // Where the data go on below, the row is a bad one among them, and no footer.
  std::int64_t rest = -position_;
  bool data_go_on = false;
  pieces_.each_row([&](const Row& each) {
    data_go_on = ++rest > 1 && !may_be_header && each.cells.size() >= schema_.kinds.size() &&
                 kind_of(each.cells[0]) == schema_.kinds[0] && has_number(each);
    return !data_go_on;
  });
  // An oscilloscope's row of units and settings can pass for the first row of data.
  if (position_ == 1 && schema_.rows > 0 && rest > 1 && row.cells.size() < schema_.kinds.size()) {
    advice.push_back({"if the data begin with this row", schema_.settings(schema_.rows + 1)});
  }
  if (!data_go_on && rest <= INT32_MAX) {
    advice.push_back({"if the data end above this row", fmt::format(":footer={}", rest)});
  }
  return advice;
}

bool DataRows::is_padding(const Row& row) const {
  return schema_.kinds.size() > 1 && row.cells.size() == 1 && row.cells[0].empty();
}

bool DataRows::is_closing_total(const Row& row) {
  if (spec_.csv.footer) return false;
  if (std::ranges::any_of(row.cells, [](auto cell) { return is_one_of(cell, total_labels); })) {
    bool is_readable =
        row.cells.size() >= schema_.kinds.size() && row.filled_width() <= schema_.names.size();
    for (std::size_t column = 0; is_readable && column < schema_.kinds.size(); ++column)
      is_readable = is_text(schema_.kinds[column]) || !is_text(kind_of(row.cells[column]));
    note(row.text,
         fmt::format("a row of totals is left out; add :footer={} to the file's name to {}",
                     is_readable ? 0 : 1, is_readable ? "read it" : "say so"));
    return true;
  }
  const CellKind usual = schema_.kinds[0];
  if (usual == CellKind::word || usual == CellKind::empty || schema_.kinds.size() == 1 ||
      row.cells.size() < schema_.kinds.size() || kind_of(row.cells[0]) != CellKind::word)
    return false;
  throw Refusal(
      place(row.cells[0]),
      fmt::format("{} is unlike the rest of its column, so this last row may be a summary",
                  quote_briefly(row.cells[0])),
      {{"to leave it out", ":footer=1"}, {"to read it", ":footer=0"}});
}

void DataRows::check_cells(const Row& row) const {
  if (row.unclosed_quote) throw Refusal(place(row.text), "a quote in this row is not closed", {});
  const std::size_t width = schema_.kinds.size();
  if (row.cells.size() >= width && row.filled_width() <= schema_.names.size()) return;
  std::vector<Advice> advice = advice_to_leave_out(row);
  if (schema_.delimiter == ',') advice.push_back(decimal_advice()[1]);
  throw Refusal(place(row.text),
                fmt::format("the table has {}{}, but this row has {}", width,
                            width == 1 ? " column" : " columns", row.cells.size()),
                advice);
}

void DataRows::note_lines_above(const Row& row) {
  note_comments(row.above);
  // A blank line is a row only where there is one column, and then not above all the others.
  if (row.after_empty_cells ||
      (row.after_gap && schema_.kinds.size() == 1 && (position_ > 0 || schema_.rows > 0))) {
    note(row.text, "the empty row above is skipped, not read as a missing value");
  }
}

void DataRows::note_comments(std::string_view lines) {
  if (lines.empty()) return;
  // A spreadsheet shows a number too wide for its column as "####". Beside words, that is a rule.
  const bool may_be_too_wide =
      schema_.kinds.size() == 1 && lines.find_first_not_of("# \t\r\n") > lines.size();
  for (const std::string_view line : comments_in(lines)) {
    const std::size_t text = line.find_first_not_of(line[0]);
    if (text < line.size() ? could_be_row(line.substr(text), schema_)
                           : may_be_too_wide && line.size() > 1) {
      note(line, schema_.kinds[0] == CellKind::word
                     ? "a row is skipped as a comment; quote its first cell to read it"
                     : "a row is skipped as a comment");
    }
  }
}

// A last row with no label, where all others have one, is a summary too.
void DataRows::note_summary(const Row& row, bool is_last) {
  if (spec_.csv.footer) return;
  const bool unlabelled = is_text(schema_.kinds[0]) && row.cells[0].empty();
  bool is_summary = is_last && unlabelled && !met_unlabelled_;
  met_unlabelled_ = met_unlabelled_ || unlabelled;
  for (std::size_t column = 0; column < schema_.kinds.size(); ++column) {
    const std::string_view cell = row.cells[column];
    if (schema_.kinds[column] == CellKind::number) continue;
    is_summary = is_summary || is_one_of(cell, total_labels) || is_one_of(cell, summary_labels);
  }
  if (!is_summary) return;
  if (summary_warning_.empty()) {
    const std::int64_t rest = rows_in_file() - position_;
    summary_warning_ = fmt::format(
        "a row that looks like a summary is read as data{}",
        rest <= few_rows
            ? fmt::format("; if the data end above it, add :footer={} to the file's name", rest)
            : "");
  }
  note(row.text, summary_warning_);
}

}  // namespace perch::csv
