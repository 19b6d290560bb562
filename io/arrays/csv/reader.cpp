#include "io/arrays/csv/reader.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "io/arrays/csv/columns.h"
#include "io/arrays/csv/doubts.h"
#include "io/arrays/csv/pieces.h"
#include "io/file/file_error.h"
#include "io/file/number_syntax.h"
#include "io/file/text_file.h"

namespace perch::csv {
namespace {

// Something to warn of once, however often it occurs.
struct Tally {
  std::int64_t count = 0;
  std::int64_t first_line = 0;
};

class TableReader {
 public:
  TableReader(const Pieces& pieces, const FileSpec& spec, const ReadOptions& options)
      : pieces_(pieces),
        spec_(spec),
        options_(options),
        layout_(pieces.layout()),
        piece_(pieces.first()),
        path_(piece_.source->name),
        type_(options.type.value_or(Type::f32)) {}

  // Of a file that is one piece.
  LabelledArray numbers() {
    select();
    const std::string_view data = piece_.data;
    Dims shape{std::min<std::int64_t>(
        std::count(data.begin(), data.end(), '\n') + (data.ends_with('\n') ? 0 : 1),
        static_cast<std::int64_t>(data.size() / width() + 1))};
    if (selection_.is_matrix) shape.push_back(columns());
    LabelledArray result{Array(type_, shape), labels()};
    View filled = result.values.view();
    std::int64_t stored = 0;
    filled.shape = shape_for(
        for_each_value([&](Word value) { store_word(filled.data, type_, stored++, value); }));
    if (filled.shape != shape) result.values = Array::copy_of(filled);
    return result;
  }

  void select() {
    selection_ = spec_.columns.empty() || spec_.columns == "*"
                     ? columns_of_numbers()
                     : select_columns(spec_.columns, layout_.names, path_);
  }

  [[nodiscard]] std::int64_t columns() const { return std::ssize(selection_.columns); }
  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] const Extent& extent() const { return piece_.extent; }

  [[nodiscard]] Dims shape_for(std::int64_t rows) const {
    // A lone row with no names is a list of values, as it is to numpy.loadtxt.
    if (rows == 1 && spec_.columns.empty() && layout_.names.back().empty()) return {columns()};
    return selection_.is_matrix ? Dims{rows, columns()} : Dims{rows};
  }

  [[nodiscard]] std::vector<std::string> labels() const {
    std::vector<std::string> names;
    names.reserve(selection_.columns.size());
    for (const std::size_t column : selection_.columns) names.push_back(layout_.names[column]);
    return names;
  }

  // Visits the selected values in C order, gives the warnings, and returns the number of rows.
  template <class Visitor>
  std::int64_t for_each_value(const Visitor& visit) {
    std::int64_t rows = 0;
    for_each_row([&](const Row& row) {
      for (const std::size_t column : selection_.columns)
        visit(value_of(row.cells[column], column));
      ++rows;
    });
    if (rows == 0) warn_about(options_, path_, "the file has no rows of data");
    report(missing_, "an empty cell is read as NaN");
    report(overflows_, cat("a value too large for ", type_, " is read as infinite"));
    report(gaps_, "the empty row above is skipped, not read as a missing value");
    report(commented_, "a row is skipped as a comment; quote its first cell to read it");
    report(rounded_, cat("a whole number is rounded, as ", type_, " cannot hold it"));
    report(summaries_,
           "a row that looks like a summary is read as data; to choose, add :footer=N to the "
           "file's name, for N rows to leave out at the end");
    return rows;
  }

  // Stores again the values from `first` up to `end` of a piece that `for_each_value` has visited.
  void read_again(const Extent& extent, std::int64_t first, std::int64_t end, void* into) {
    piece_ = pieces_.at(extent);
    RowReader reader(piece_.data, layout_.delimiter);
    Row row;
    for (std::int64_t at = 0; at < end;) {
      if (!reader.next(row)) fail_in(path_, "the file changed while it was being read");
      if (is_padding(row)) continue;
      check_row(row);
      for (const std::size_t column : selection_.columns) {
        if (at >= first && at < end)
          store_word(into, type_, at - first, value_of(row.cells[column], column));
        ++at;
      }
    }
  }

  std::optional<std::vector<std::string>> text(const std::string& name) {
    if (!names_any(name, layout_.names)) return std::nullopt;
    const std::size_t column = select_columns(name, layout_.names, path_).columns[0];
    std::vector<std::string> cells;
    for_each_row([&](const Row& row) { cells.push_back(cell_text(row.cells[column])); });
    return cells;
  }

 private:
  [[nodiscard]] std::size_t width() const { return layout_.names.size(); }
  [[nodiscard]] std::int64_t line_of(std::string_view text) const {
    return extent().lines_before + place_of(span_in(piece_.source, text)).line;
  }

  [[noreturn]] void fail_at(std::string_view text, std::string message,
                            std::string help = {}) const {
    Error::Place place = place_of(span_in(piece_.source, text));
    const std::int64_t line = line_of(text);
    place.line = static_cast<int>(line);
    if (place.line != line) place = {.file = cat(path_, ":", line)};
    throw Error(Error::Kind::input, std::move(place), std::move(message), std::move(help));
  }

  void note(Tally& tally, std::string_view text) const {
    if (tally.count++ == 0) tally.first_line = line_of(text);
  }

  [[nodiscard]] bool is_padding(const Row& row) const {
    return width() > 1 && row.cells.size() == 1 && row.cells[0].empty();
  }

  [[nodiscard]] std::string label(std::size_t column) const {
    return layout_.names[column].empty() ? cat("#", column + 1)
                                         : quote_briefly(layout_.names[column]);
  }

  void report(const Tally& tally, const std::string& what) const {
    if (tally.count == 0) return;
    warn_about(options_, cat(path_, ":", tally.first_line),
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
      warn_about(options_, path_, cat("columns of text are left out: ", join(left_out, ", ")));
    }
    selection.is_matrix = selection.columns.size() > 1 || spec_.columns == "*";
    return selection;
  }

  void note_comments(std::string_view lines) {
    if (lines.empty()) return;
    for_each_hidden_row(lines, layout_, [&](std::string_view line) { note(commented_, line); });
  }

  // A last row with no label, where all others have one, is a summary too.
  void note_summary(const Row& row, bool is_last) {
    if (spec_.csv.footer) return;
    const bool unlabelled = layout_.kinds[0] > CellKind::number && row.cells[0].empty();
    if (is_labelled_summary(row, layout_) || (is_last && unlabelled && !met_unlabelled_)) {
      note(summaries_, row.text);
    }
    met_unlabelled_ = met_unlabelled_ || unlabelled;
  }

  void check_row(const Row& row) {
    if (row.unclosed_quote) fail_at(row.text, "a quote in this row is not closed");
    if (row.cells.size() < width() || std::any_of(row.cells.begin() + width(), row.cells.end(),
                                                  [](auto cell) { return !cell.empty(); })) {
      fail_at(row.text,
              cat("the table has ", width(), width() == 1 ? " column" : " columns",
                  ", but this row has ", row.cells.size()),
              "if the file is split wrongly, add :delimiter=comma, semicolon, tab or space, or "
              ":decimal=comma, to its name; :footer=N leaves out the last N rows.");
    }
    note_comments(row.above);
    if (width() == 1 && row.after_gap && row.text.data() != piece_.data.data())
      note(gaps_, row.text);
  }

  [[nodiscard]] bool is_totals(const Row& row) const {
    if (is_labelled_total(row)) return true;
    if (layout_.kinds[0] != CellKind::word && layout_.kinds[0] != CellKind::empty && width() > 1 &&
        row.cells.size() >= width() && kind_of(row.cells[0]) == CellKind::word) {
      fail_at(row.cells[0],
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
    if (spec_.csv.footer) {
      left = -*spec_.csv.footer;
      pieces_.each_row([&](const Row&) {
        ++left;
        return true;
      });
      left = std::max<std::int64_t>(left, 0);
    }
    Row row;
    Row following;
    const std::size_t above = layout_.above.size();
    note_comments({piece_.data.data() - above, above});
    for (;; piece_ = pieces_.after(piece_)) {
      RowReader reader(piece_.data, layout_.delimiter);
      for (bool more = reader.next(row); more; std::swap(row, following)) {
        if (left-- == 0) return;
        more = reader.next(following);
        if (!more && piece_.is_last && !spec_.csv.footer && is_totals(row)) {
          return warn_about(
              options_, cat(path_, ":", line_of(row.text)),
              "a row of totals is left out; add :footer=0 to the file's name to read it");
        }
        if (is_padding(row)) continue;
        check_row(row);
        note_summary(row, !more && piece_.is_last);
        visit(row);
      }
      if (piece_.is_last) return note_comments(row.above);
    }
  }

  // For a file whose first rows did not show the mark: the first number anywhere that does.
  char find_decimal_mark(std::string_view cell, std::size_t own_column) const {
    const char mark = cell[cell.find_first_of(".,")];
    const bool is_usual = mark == '.' && layout_.delimiter == ',';
    if (is_usual && width() > 1) return '.';
    std::int64_t rows_left = is_usual ? 1000 : INT64_MAX;
    char shown = 0;
    ThousandsEvidence thousands;
    pieces_.each_row([&](const Row& row) {
      for (std::size_t column = 0; column < std::min(width(), row.cells.size()); ++column) {
        if (shown == 0 && layout_.kinds[column] <= CellKind::number)
          shown = decimal_mark_of(row.cells[column]);
      }
      if (own_column < row.cells.size()) thousands.see(row.cells[own_column]);
      return shown == 0 && --rows_left > 0;
    });
    if (shown != 0) return shown;
    if (kind_of(cell) != CellKind::number) return '.';
    const std::string question = cat("the ", mark == ',' ? "comma" : "point", " in ",
                                     quote_briefly(cell), " may mark decimals or thousands");
    const std::string help = "add :decimal=point or :decimal=comma to the file's name.";
    const bool doubtful = layout_.delimiter == ';' || thousands.is_strong();
    if (mark == ',' || (doubtful && !is_float(type_))) fail_at(cell, question, help);
    if (doubtful) {
      warn_about(options_, path_, cat(question, "; it is read as a decimal. To choose, ", help));
    }
    return '.';
  }

  Word value_of(std::string_view cell, std::size_t column) {
    if (layout_.decimals[column] == 0 && cell.find_first_of(".,") < cell.size()) {
      std::replace(layout_.decimals.begin(), layout_.decimals.end(), '\0',
                   find_decimal_mark(cell, column));
    }
    const char decimal = layout_.decimals[column] == ',' ? ',' : '.';
    std::optional<Word> value = decimal == '.' ? parse_number(cell, type_) : std::nullopt;
    if (!value) {
      const auto plain = plain_number(without_blanks(cell.substr(0, cell.find(" #"))), decimal);
      if (!plain) return value_of_text(cell, column);
      value = parse_number(*plain, type_);
    }
    if (!value) {
      fail_at(cell,
              cat(quote_briefly(cell), " in column ", label(column),
                  " does not fit the declared type, ", type_),
              "declare a type that holds it, such as f64.");
    }
    if (is_infinite(*value) && is_digit(cell.back())) {
      note(overflows_, cell);
    } else if (is_rounded_integer(cell, *value, type_)) {
      note(rounded_, cell);
    }
    return *value;
  }

  [[nodiscard]] bool is_infinite(Word value) const {
    return type_ == Type::f32   ? std::isinf(from_word<float>(value))
           : type_ == Type::f64 ? std::isinf(from_word<double>(value))
                                : type_ == Type::f16 && (value & 0x7FFFU) == 0x7C00U;
  }

  Word value_of_text(std::string_view cell, std::size_t column) {
    const CellKind kind = kind_of(cell);
    if (kind == CellKind::number) {
      const bool comma = layout_.decimals[column] == ',';
      fail_at(cell,
              cat(quote_briefly(cell), " is not a number where the decimal mark is a ",
                  comma ? "comma" : "point"),
              cat("write all numbers alike, or add :decimal=", comma ? "point" : "comma",
                  " to the file's name."));
    }
    if (kind > CellKind::number) {
      const bool first_row =
          extent().begin == 0 && std::count(piece_.data.data(), cell.data(), '\n') == 0;
      fail_at(
          cell, cat(quote_briefly(cell), " in column ", label(column), " is not a number"),
          first_row && kind == CellKind::word ? "if this row holds names or units, add :header=N "
                                                "to the file's name, for N such rows."
          : kind == CellKind::stamp && cell[0] != '#' ? "write plain numbers such as -1.5, with no "
                                                        "unit, currency, per cent sign or brackets."
                                                      : "");
    }
    if (!is_float(type_)) {
      fail_at(cell,
              cat("column ", label(column), " has an empty cell, and ", type_,
                  " has no NaN to stand for it"),
              "fill the cell, or declare the type as f32 or f64.");
    }
    note(missing_, cell);
    return convert(to_word(std::nan("")), Type::f64, type_);
  }

  const Pieces& pieces_;
  const FileSpec& spec_;
  const ReadOptions& options_;
  Layout layout_;
  Piece piece_;  // the one being read
  std::string path_;
  Selection selection_;
  Type type_;
  Tally missing_;
  Tally overflows_;
  Tally commented_;
  Tally gaps_;
  Tally rounded_;
  Tally summaries_;
  bool met_unlabelled_ = false;
};

}  // namespace

LabelledArray read_numbers(InputFile& file, const FileSpec& spec, const ReadOptions& options) {
  const Pieces pieces(file, spec, options);
  return TableReader(pieces, spec, options).numbers();
}

std::optional<std::vector<std::string>> read_text_column(InputFile& file, const FileSpec& spec,
                                                         const std::string& name) {
  const Pieces pieces(file, spec, {});
  return TableReader(pieces, spec, {}).text(name);
}

struct NumberStream::State {
  State(const InputFile& file, const FileSpec& spec, const ReadOptions& options)
      : parts(file), pieces(parts, spec, options), table(pieces, spec, options) {}

  TextParts parts;
  Pieces pieces;
  TableReader table;
  std::vector<Extent> extents;
  std::vector<std::int64_t> firsts;  // the first element of each extent, and then their number
};

NumberStream::NumberStream(const InputFile& file, const FileSpec& spec, const ReadOptions& options)
    : state_(std::make_unique<State>(file, spec, options)) {
  State& state = *state_;
  state.table.select();
  std::int64_t count = 0;
  state.table.for_each_value([&](Word) {
    if (count == 0 || state.extents.back().begin != state.table.extent().begin) {
      state.extents.push_back(state.table.extent());
      state.firsts.push_back(count);
    }
    ++count;
  });
  state.firsts.push_back(count);
}

NumberStream::~NumberStream() = default;

std::int64_t NumberStream::rows() const { return state_->firsts.back() / state_->table.columns(); }

Dims NumberStream::shape() const { return state_->table.shape_for(rows()); }

std::vector<std::string> NumberStream::labels() const { return state_->table.labels(); }

void NumberStream::read(std::int64_t first, std::int64_t count, void* into) const {
  const std::vector<std::int64_t>& firsts = state_->firsts;
  TableReader table = state_->table;  // each thread needs its own
  std::size_t piece = std::upper_bound(firsts.begin(), firsts.end(), first) - firsts.begin() - 1;
  for (std::int64_t at = first; at < first + count; at = firsts[++piece]) {
    const std::int64_t end = std::min(first + count, firsts.at(piece + 1));
    table.read_again(state_->extents[piece], at - firsts[piece], end - firsts[piece],
                     static_cast<std::byte*>(into) + (at - first) * size_of(table.type()));
  }
}

}  // namespace perch::csv
