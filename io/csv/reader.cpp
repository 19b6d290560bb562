#include "io/csv/reader.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "io/csv/columns.h"
#include "io/csv/layout.h"
#include "io/file_error.h"
#include "io/number_syntax.h"
#include "io/text_file.h"

namespace perch::csv {
namespace {

// Something to warn of once, however often it occurs.
struct Tally {
  std::int64_t count = 0;
  std::string_view first;

  void add(std::string_view text) {
    if (count++ == 0) first = text;
  }
};

class TableReader {
 public:
  TableReader(InputFile& file, const FileSpec& spec, const ReadOptions& options)
      : source_(read_text_file(file)),
        spec_(spec),
        options_(options),
        layout_(detect_layout(source_, spec, options)),
        type_(options.type.value_or(Type::f32)) {}

  LabelledArray numbers() {
    const Selection selection = spec_.columns.empty() || spec_.columns == "*"
                                    ? columns_of_numbers()
                                    : select_columns(spec_.columns, layout_.names, source_->name);
    const std::string_view data = layout_.data;
    Dims shape{std::min<std::int64_t>(
        std::count(data.begin(), data.end(), '\n') + (data.ends_with('\n') ? 0 : 1),
        static_cast<std::int64_t>(data.size() / width() + 1))};
    if (selection.is_matrix) shape.push_back(std::ssize(selection.columns));
    LabelledArray result{Array(type_, shape)};
    View filled = result.values.view();
    std::int64_t stored = 0;
    for_each_row([&](const Row& row) {
      for (const std::size_t column : selection.columns) {
        store_word(filled.data, type_, stored++, value_of(row.cells[column], column));
      }
    });
    filled.shape[0] = stored / std::ssize(selection.columns);
    // A lone row with no names is a list of values, as it is to numpy.loadtxt.
    if (filled.shape[0] == 1 && spec_.columns.empty() && layout_.names.back().empty())
      filled.shape = {stored};
    if (filled.shape != shape) result.values = Array::copy_of(filled);
    for (const std::size_t column : selection.columns)
      result.labels.push_back(layout_.names[column]);
    if (stored == 0) warn_about(options_, source_->name, "the file has no rows of data");
    report(missing_, "an empty cell is read as NaN");
    report(overflows_, cat("a value too large for ", type_, " is read as infinite"));
    report(gaps_, "the empty row above is skipped, not read as a missing value");
    report(commented_, "a row that begins with # is skipped as a comment");
    return result;
  }

  std::optional<std::vector<std::string>> text(const std::string& name) {
    if (!names_any(name, layout_.names)) return std::nullopt;
    const std::size_t column = select_columns(name, layout_.names, source_->name).columns[0];
    std::vector<std::string> cells;
    for_each_row([&](const Row& row) { cells.push_back(cell_text(row.cells[column])); });
    return cells;
  }

 private:
  [[nodiscard]] std::size_t width() const { return layout_.names.size(); }
  [[nodiscard]] int line_of(std::string_view text) const {
    return place_of(span_in(source_, text)).line;
  }

  [[nodiscard]] std::string label(std::size_t column) const {
    return layout_.names[column].empty() ? cat("#", column + 1)
                                         : quote_briefly(layout_.names[column]);
  }

  void report(const Tally& tally, const std::string& what) const {
    if (tally.count == 0) return;
    warn_about(options_, cat(source_->name, ":", line_of(tally.first)),
               tally.count == 1 ? what : cat(what, " (and ", tally.count - 1, " more)"));
  }

  Selection columns_of_numbers() const {
    Selection selection;
    std::vector<std::string> left_out;
    for (std::size_t column = 0; column < width(); ++column) {
      const CellKind kind = layout_.kinds[column];
      if (kind == CellKind::word || kind == CellKind::stamp) {
        left_out.push_back(label(column));
      } else {
        selection.columns.push_back(column);
      }
    }
    // With no numbers at all, reading the first column gives the error that helps most.
    if (selection.columns.empty()) return {{0}};
    if (!left_out.empty()) {
      warn_about(options_, source_->name,
                 cat("columns of text are left out: ", join(left_out, ", ")));
    }
    selection.is_matrix = selection.columns.size() > 1 || spec_.columns == "*";
    return selection;
  }

  void check_row(const Row& row) {
    if (row.unclosed_quote) fail(span_in(source_, row.text), "a quote in this row is not closed");
    if (row.cells.size() < width() || std::any_of(row.cells.begin() + width(), row.cells.end(),
                                                  [](auto cell) { return !cell.empty(); })) {
      fail(span_in(source_, row.text),
           cat("the table has ", width(), width() == 1 ? " column" : " columns",
               ", but this row has ", row.cells.size()),
           "if the file is split wrongly, add :delimiter=comma, semicolon, tab or space, or "
           ":decimal=comma, to its name; :footer=N leaves out the last N rows.");
    }
    if (Row hidden; !row.comment.empty() && !is_blank(row.comment[0]) && width() > 1 &&
                    RowReader(row.comment, layout_.delimiter).next(hidden) &&
                    hidden.cells.size() == width()) {
      commented_.add(row.comment);
    }
    if (width() == 1 && row.after_gap && row.text.data() != layout_.data.data())
      gaps_.add(row.text);
  }

  [[nodiscard]] bool is_totals(const Row& row) const {
    constexpr std::string_view labels[] = {"total", "totals", "grand total",
                                           "sum",   "summe",  "gesamt"};
    for (std::string_view cell : row.cells) {
      if (cell.ends_with(':')) cell.remove_suffix(1);
      if (std::count(std::begin(labels), std::end(labels), lower_case(cell)) > 0) return true;
    }
    if (layout_.kinds[0] != CellKind::word && layout_.kinds[0] != CellKind::empty && width() > 1 &&
        row.cells.size() >= width() && kind_of(row.cells[0]) == CellKind::word) {
      fail(span_in(source_, row.cells[0]),
           cat(quote_briefly(row.cells[0]), " is unlike the rest of column ", label(0),
               ", so this last row may be a summary"),
           "add :footer=1 to the file's name to leave it out, or :footer=0 to read it.");
    }
    return false;
  }

  // Visits each row of data, which has at least `width()` cells.
  template <class Visitor>
  void for_each_row(const Visitor& visit) {
    std::int64_t left = -1;
    Row row;
    if (spec_.csv.footer) {
      left = -*spec_.csv.footer;
      for (RowReader counter(layout_.data, layout_.delimiter); counter.next(row);) ++left;
      left = std::max<std::int64_t>(left, 0);
    }
    RowReader reader(layout_.data, layout_.delimiter);
    Row following;
    for (bool more = reader.next(row); more && left-- != 0; std::swap(row, following)) {
      more = reader.next(following);
      if (!more && !spec_.csv.footer && is_totals(row)) {
        return warn_about(
            options_, cat(source_->name, ":", line_of(row.text)),
            "a row of totals is left out; add :footer=0 to the file's name to read it");
      }
      if (width() > 1 && row.cells.size() == 1 && row.cells[0].empty()) continue;
      check_row(row);
      visit(row);
    }
  }

  // For a file whose first rows did not show the mark: the first number anywhere that does.
  char find_decimal_mark(std::string_view cell) const {
    const char mark = cell[cell.find_first_of(".,")];
    if (mark == '.' && layout_.delimiter == ',') return '.';
    RowReader reader(layout_.data, layout_.delimiter);
    for (Row row; reader.next(row);) {
      for (std::size_t column = 0; column < std::min(width(), row.cells.size()); ++column) {
        if (layout_.kinds[column] > CellKind::number) continue;
        if (const char shown = decimal_mark_of(row.cells[column])) return shown;
      }
    }
    if (kind_of(cell) != CellKind::number) return '.';
    const std::string question = cat("the ", mark == ',' ? "comma" : "point", " in ",
                                     quote_briefly(cell), " may mark decimals or thousands");
    const std::string help = "add :decimal=point or :decimal=comma to the file's name.";
    if (mark == ',') fail(span_in(source_, cell), question, help);
    if (layout_.delimiter == ';') {
      warn_about(options_, source_->name,
                 cat(question, "; it is read as a decimal. To choose, ", help));
    }
    return '.';
  }

  Word value_of(std::string_view cell, std::size_t column) {
    if (layout_.decimals[column] == 0 && cell.find_first_of(".,") < cell.size()) {
      std::replace(layout_.decimals.begin(), layout_.decimals.end(), '\0', find_decimal_mark(cell));
    }
    const char decimal = layout_.decimals[column] == ',' ? ',' : '.';
    std::optional<Word> value = decimal == '.' ? parse_number(cell, type_) : std::nullopt;
    if (!value) {
      const auto plain = plain_number(without_blanks(cell.substr(0, cell.find(" #"))), decimal);
      if (!plain) return value_of_text(cell, column);
      value = parse_number(*plain, type_);
    }
    if (!value) {
      fail(span_in(source_, cell),
           cat(quote_briefly(cell), " in column ", label(column),
               " does not fit the declared type, ", type_),
           "declare a type that holds it, such as f64.");
    }
    if (is_infinite(*value) && is_digit(cell.back())) overflows_.add(cell);
    return *value;
  }

  [[nodiscard]] bool is_infinite(Word value) const {
    return type_ == Type::f32   ? std::isinf(from_word<float>(value))
           : type_ == Type::f64 ? std::isinf(from_word<double>(value))
                                : type_ == Type::f16 && (value & 0x7FFFU) == 0x7C00U;
  }

  Word value_of_text(std::string_view cell, std::size_t column) {
    const Span span = span_in(source_, cell);
    const CellKind kind = kind_of(cell);
    if (kind == CellKind::number) {
      const bool comma = layout_.decimals[column] == ',';
      fail(span,
           cat(quote_briefly(cell), " is not a number where the decimal mark is a ",
               comma ? "comma" : "point"),
           cat("write all numbers alike, or add :decimal=", comma ? "point" : "comma",
               " to the file's name."));
    }
    if (kind > CellKind::number) {
      const bool first_row = layout_.data.substr(0, cell.data() - layout_.data.data()).find('\n') ==
                             std::string_view::npos;
      fail(span, cat(quote_briefly(cell), " in column ", label(column), " is not a number"),
           first_row && kind == CellKind::word ? "if this row holds names or units, add :header=N "
                                                 "to the file's name, for N such rows."
                                               : "");
    }
    if (!is_float(type_)) {
      fail(span,
           cat("column ", label(column), " has an empty cell, and ", type_,
               " has no NaN to stand for it"),
           "fill the cell, or declare the type as f32 or f64.");
    }
    missing_.add(cell);
    return convert(to_word(std::nan("")), Type::f64, type_);
  }

  std::shared_ptr<const SourceFile> source_;
  const FileSpec& spec_;
  const ReadOptions& options_;
  Layout layout_;
  Type type_;
  Tally missing_;
  Tally overflows_;
  Tally commented_;
  Tally gaps_;
};

}  // namespace

LabelledArray read_numbers(InputFile& file, const FileSpec& spec, const ReadOptions& options) {
  return TableReader(file, spec, options).numbers();
}

std::optional<std::vector<std::string>> read_text_column(InputFile& file, const FileSpec& spec,
                                                         const std::string& name) {
  return TableReader(file, spec, {}).text(name);
}

}  // namespace perch::csv
