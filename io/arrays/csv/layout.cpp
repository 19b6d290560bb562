#include "io/arrays/csv/layout.h"

#include <algorithm>
#include <array>
#include <map>

#include "core/base/text.h"
#include "io/arrays/csv/columns.h"
#include "io/arrays/csv/sample.h"
#include "io/file/file_error.h"
#include "io/file/number_syntax.h"
#include "io/file/text_file.h"

namespace perch::csv {
namespace {

bool is_bracketed(std::string_view cell) { return cell.starts_with('(') || cell.starts_with('['); }

// What instruments and laboratories write in place of a reading.
bool marks_no_reading(std::string_view cell) {
  constexpr std::string_view marks[] = {"OL", "ND", "NC", "NR", "NS", "XX",
                                        "X",  "x",  "*",  "**", "."};
  return std::ranges::count(marks, cell) > 0;
}

// "V", "kPa", "[deg C]", "°C", "m/s": but not "oops", which is more likely a bad value.
bool looks_like_unit(std::string_view cell) {
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  return (cell.size() <= 2 && !marks_no_reading(cell)) || is_bracketed(cell) ||
         (cell.size() > 2 && cell.size() <= 5 &&
          !std::all_of(cell.begin() + 1, cell.end(), is_lower) &&
          std::any_of(cell.begin(), cell.end(),
                      [](char letter) { return letter < 'A' || letter > 'Z'; }));
}

class LayoutFinder {
 public:
  LayoutFinder(const std::shared_ptr<const SourceFile>& source, const FileSpec& spec,
               const ReadOptions& options)
      : source_(source), spec_(spec), options_(options) {}

  Layout find() {
    Sample sample = take_sample(source_, spec_, options_);
    layout_.delimiter = sample.delimiter;
    rows_ = std::move(sample.rows);
    if (rows_.empty()) fail_in(source_->name, "the file is empty: it has no header and no rows");
    measure_columns();
    if (spec_.csv.header) {
      first_data_ = std::min<std::size_t>(*spec_.csv.header, rows_.size());
      for (std::size_t at = 0; at < first_data_; ++at) headers_.push_back(at);
    } else {
      find_first_data();
      check_wanted_header();
      check_rows_above();
      check_numbered_header();
      skip_dashes();
    }
    choose_names();
    find_decimals();
    check_joined_columns();
    if (first_data_ < rows_.size()) layout_.above = rows_[first_data_].above;
    const SampleRow& last = rows_[std::min(first_data_, rows_.size() - 1)];
    layout_.data = std::string_view(source_->text)
                       .substr(span_in(source_, last.text).offset +
                               (first_data_ < rows_.size() ? 0 : last.text.size()));
    return layout_;
  }

 private:
  [[nodiscard]] std::size_t width() const { return layout_.kinds.size(); }
  [[nodiscard]] int line_of(const Row& row) const {
    return place_of(span_in(source_, row.text)).line;
  }
  [[nodiscard]] bool is_wanted(const SampleRow& row) const { return row.is_named_by(spec_); }
  void warn(const std::string& message) const { warn_about(options_, source_->name, message); }

  // Of the rows that hold numbers, and of the header above them.
  [[nodiscard]] std::size_t commonest_width() const {
    std::map<std::size_t, std::size_t> votes;
    for (std::size_t at = 0; at < rows_.size(); ++at) {
      const std::size_t cells = rows_[at].cells.size();
      const bool heads = at + 1 < rows_.size() && rows_[at + 1].cells.size() == cells &&
                         rows_[at + 1].count(CellKind::number) > 0;
      if (heads || rows_[at].count(CellKind::number) > 0) ++votes[cells];
    }
    std::size_t common = rows_.back().cells.size();
    std::size_t most = 0;
    for (const auto& [cells, count] : votes) {
      if (count >= most) common = cells;
      most = std::max(most, count);
    }
    return common;
  }

  // What each column mostly holds. Empty columns at the end are dropped.
  void measure_columns() {
    const std::size_t common = commonest_width();
    std::vector<std::array<int, 5>> tallies(common);
    std::size_t filled = 1;
    for (const SampleRow& row : rows_) {
      if (row.cells.size() != common) continue;
      filled = std::max(filled, row.filled_width());
      if (row.count(CellKind::number) == 0 && row.count(CellKind::word) == row.filled_width()) {
        continue;
      }
      if (&row == rows_.data() && rows_.size() > 1 && row.count(CellKind::word) > 0) continue;
      for (std::size_t column = 0; column < common; ++column) {
        ++tallies[column][static_cast<int>(row.kinds[column])];
      }
    }
    tallies.resize(filled);
    for (const auto& [empty, missing, numbers, stamps, words] : tallies) {
      layout_.kinds.push_back(numbers + stamps + words == 0        ? CellKind::empty
                              : numbers >= std::max(stamps, words) ? CellKind::number
                              : stamps >= words                    ? CellKind::stamp
                                                                   : CellKind::word);
    }
  }

  enum class Role { other, names, mixed, data };

  [[nodiscard]] Role role_of(const SampleRow& row) const {
    if (row.cells.size() < width() || row.filled_width() > width()) return Role::other;
    int fitting = 0;
    int misfits = 0;
    for (std::size_t column = 0; column < width(); ++column) {
      const CellKind usual = layout_.kinds[column];
      const CellKind kind = row.kinds[column];
      if (usual == CellKind::word || kind == CellKind::empty) continue;
      if (kind == usual || kind == CellKind::number) ++fitting;
      if (kind != usual && kind >= CellKind::stamp) ++misfits;
    }
    if (misfits == 0) {
      return fitting > 0 || row.count(CellKind::word) < width() ? Role::data : Role::names;
    }
    if (fitting > 0 || row.count(CellKind::word) == 0) return Role::mixed;
    // A spreadsheet pads a title to the table's width.
    return width() > 1 && row.filled_width() == 1 ? Role::other : Role::names;
  }

  // pandas heads unnamed columns ",0,1,2".
  [[nodiscard]] static bool is_counted_header(const SampleRow& row) {
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      if (row.cells[column] != (column == 0 ? "" : cat(column - 1))) return false;
    }
    return true;
  }

  // Whether the rows before `at` that pass for data are rather "key, value" lines about the file.
  [[nodiscard]] bool follows_metadata(std::size_t at) const {
    if (at == rows_.size() || !rows_[at].after_gap || width() == 1) return false;
    return role_of(rows_[at]) == Role::names &&
           std::all_of(rows_.begin(), rows_.begin() + at,
                       [](const SampleRow& row) { return row.kinds[0] == CellKind::word; });
  }

  void find_first_data() {
    std::size_t at = 0;
    while (at < rows_.size() && (at == 0 || !follows_metadata(at))) ++at;
    if (at == rows_.size() || role_of(rows_[0]) == Role::names) at = 0;
    for (; at < rows_.size(); ++at) {
      const SampleRow& row = rows_[at];
      const Role role = at == 0 && is_counted_header(row) ? Role::names : role_of(row);
      const bool named = !headers_.empty() && is_wanted(rows_[headers_.back()]);
      // A spreadsheet writes the empty row under a title as "".
      if (row.filled_width() == 0 && !named && at + 1 < rows_.size() &&
          role_of(rows_[at + 1]) == Role::names) {
        headers_.clear();
        continue;
      }
      if (role == Role::data) break;
      if (role == Role::names || (role == Role::mixed && !named && is_wanted(row))) {
        if (row.after_gap && !named) headers_.clear();
        headers_.push_back(at);
      }
    }
    first_data_ = at;
    // Whatever lies between the header and the first clean row is data, and reported if it is bad.
    if (!headers_.empty()) first_data_ = headers_.back() + 1;
  }

  // Dashes under the names are a rule, or say that the columns have no units.
  void skip_dashes() {
    if (headers_.empty() || first_data_ == rows_.size()) return;
    const SampleRow& row = rows_[first_data_];
    if (row.filled_width() == 0 || row.text.find_first_not_of("-=+|:,; \t\"") < row.text.size())
      return;
    if (row.count(CellKind::missing) > 0) {
      warn(cat("the dashes on line ", line_of(row),
               " are taken as units; if they are missing values, add :header=", headers_.size(),
               " to the file's name"));
    }
    ++first_data_;
  }

  // The columns that were asked for may be named in a row that does not fit the table, as when a
  // logger leaves out empty cells at the ends of rows.
  void check_wanted_header() const {
    const auto is_wanted_at = [&](std::size_t at) { return is_wanted(rows_[at]); };
    if (spec_.columns.find_first_of("#0123456789") == 0 ||
        std::ranges::any_of(headers_, is_wanted_at))
      return;
    for (std::size_t at = 0; at + 1 < rows_.size(); ++at) {
      const SampleRow& row = rows_[at];
      if (!is_wanted(row) || row.cells.size() < rows_[at + 1].cells.size()) continue;
      fail(span_in(source_, row.text),
           cat("this row names ", quote_briefly(spec_.columns),
               ", but it is not clearly the header"),
           cat("if it names the columns below from the left, add :skip=", line_of(row) - 1,
               ":header=1 to the file's name, with 1 more for each row of units."));
    }
  }

  // Years, or pandas' "0,1,2": whole numbers that count up, above rows that all have fractions.
  void check_numbered_header() const {
    if (!headers_.empty() || first_data_ + 1 >= rows_.size()) return;
    const SampleRow& first = rows_[first_data_];
    std::vector<Word> numbers;
    for (std::size_t column = 0; column < first.cells.size(); ++column) {
      if (first.kinds[column] != CellKind::number) continue;
      const std::string_view cell = first.cells[column];
      if (cell.size() > 4 || !std::ranges::all_of(cell, is_digit)) return;
      numbers.push_back(parse_number(cell, Type::u16).value_or(0));
      if (numbers.back() != numbers[0] + numbers.size() - 1) return;
    }
    bool has_point_zero = false;
    for (std::size_t at = first_data_ + 1; at < rows_.size(); ++at) {
      const std::vector<std::string_view>& cells = rows_[at].cells;
      const auto has_mark = [](std::string_view cell) {
        return cell.find_first_of(".,") < cell.size();
      };
      if (!std::ranges::any_of(cells, has_mark)) return;
      has_point_zero = has_point_zero ||
                       std::ranges::any_of(cells, [](auto cell) { return cell.ends_with(".0"); });
    }
    // A table may well begin with "0" or "0,1", but then its writer would not put "2.0" below.
    if (numbers.size() > 2 || (numbers.size() == 2 && numbers[0] > 1900) ||
        (!numbers.empty() && numbers[0] == 0 && has_point_zero)) {
      warn(cat("line ", line_of(first), ", ", quote_briefly(first.text),
               ", may name the columns; it is read as data. To choose, add :header=yes or "
               ":header=no to the file's name"));
    }
  }

  // A spreadsheet that expects semicolons opens "a,b" and "1,2" as one column, and saves them so.
  void check_joined_columns() const {
    if (width() > 1 || spec_.csv.decimal != 0 || layout_.decimals[0] != ',') return;
    const std::string& name = layout_.names[0];
    if (name.find(',') > name.size() || name.find(", ") < name.size()) return;
    warn(cat(quote_briefly(name),
             " is read as one column with decimal commas; add :decimal=comma "
             "to the file's name to say so, or save its parts as separate columns"));
  }

  // Makes sure that no row of data passes for a title or a header.
  void check_rows_above() {
    if (headers_.size() > 1) return check_second_header();
    if (!headers_.empty() || first_data_ == 0) return;
    const SampleRow& above = rows_[first_data_ - 1];
    const bool adjacent = first_data_ == rows_.size() || !rows_[first_data_].after_gap;
    const std::string skip = cat(":skip=", line_of(above));
    if (role_of(above) == Role::mixed) {
      fail(span_in(source_, above.text),
           "this row mixes numbers and text, so it may be names or data",
           cat("add :header=yes or :header=no to the file's name, or ", skip, " to pass over it."));
    }
    const std::size_t numbers = above.count(CellKind::number);
    if ((numbers > 0 && numbers == above.filled_width()) ||
        (adjacent && (numbers > 0 || (above.filled_width() > 1 && layout_.delimiter != ' ')))) {
      fail(span_in(source_, above.text),
           cat("the rows below have ", width(), " cells, but this one has ", above.cells.size()),
           cat("if it is a title, add ", skip,
               " to the file's name. Numbers with commas need quotes."));
    }
    warn(cat("the text down to line ", line_of(above), " is taken as a title; add ", skip,
             " to say so"));
  }

  // A second row of names may just be bad data, above all where only one column holds numbers.
  void check_second_header() {
    const SampleRow& last = rows_[headers_.back()];
    std::vector<std::string_view> cells;
    for (std::size_t column = 0; column < width(); ++column) {
      if (layout_.kinds[column] == CellKind::number) cells.push_back(last.cells[column]);
    }
    if (cells.empty()) {
      first_data_ = headers_[1];
      headers_.resize(1);
      return;
    }
    const bool units = std::all_of(cells.begin(), cells.end(), looks_like_unit);
    if (is_wanted(last) || (units && (cells.size() > 1 || is_bracketed(cells[0])))) return;
    const SampleRow& above = rows_[headers_[headers_.size() - 2]];
    const bool under_title = !is_wanted(above) && above.text.find(' ') < above.text.size() &&
                             kind_of(cells[0].substr(cells[0].rfind(' ') + 1)) != CellKind::number;
    if (cells.size() == 1 && !units && !under_title) {
      first_data_ = headers_.back();
      headers_.pop_back();
      return;
    }
    warn(cat("line ", line_of(last), ", ", quote_briefly(last.text),
             ", is taken as a header; if it is data, add :header=1 to the file's name"));
  }

  void choose_names() {
    std::vector<std::string>& names = layout_.names;
    // Of several rows, take the one that was asked for, or else the first with the most names.
    std::size_t best = 0;
    for (const std::size_t at : headers_) {
      const SampleRow& row = rows_[at];
      const std::size_t merit =
          row.cells.size() - row.count(CellKind::empty) + (is_wanted(row) ? width() : 0);
      if (merit > best || (merit == best && width() == 1 && !looks_like_unit(row.cells[0]))) {
        best = merit;
        names = row.texts();
      }
    }
    // NumPy writes its header as a comment.
    if (SampleRow row; headers_.empty() && first_data_ < rows_.size() &&
                       RowReader(rows_[first_data_].comment, layout_.delimiter).next(row) &&
                       row.cells.size() == width()) {
      names = row.texts();
    }
    if (spec_.csv.header && !names.empty() && names.size() < width()) {
      warn(cat("the header names only the first ", names.size(), " of ", width(), " columns"));
    }
    names.resize(width());
  }

  void find_decimals() {
    layout_.decimals.assign(width(), spec_.csv.decimal);
    char of_file = 0;
    for (std::size_t at = first_data_; at < rows_.size(); ++at) {
      for (std::size_t column = 0; column < std::min(width(), rows_[at].cells.size()); ++column) {
        char& mark = layout_.decimals[column];
        if (mark == 0 && layout_.kinds[column] == CellKind::number) {
          mark = decimal_mark_of(rows_[at].cells[column]);
        }
        if (of_file == 0) of_file = mark;
      }
    }
    for (std::size_t column = 0; column < width(); ++column) {
      if (layout_.decimals[column] != 0) continue;
      layout_.decimals[column] = of_file;
      if (of_file != 0) check_borrowed_mark(column);
    }
  }

  // A logger may write its times with one mark, and its readings, all like "21,503", with the
  // other.
  void check_borrowed_mark(std::size_t column) const {
    const char other = layout_.decimals[column] == '.' ? ',' : '.';
    if (other == layout_.delimiter || layout_.kinds[column] != CellKind::number) return;
    std::string_view example;
    for (std::size_t at = first_data_; at < rows_.size(); ++at) {
      const SampleRow& row = rows_[at];
      if (column >= row.cells.size() || row.kinds[column] != CellKind::number) continue;
      if (row.cells[column].find(other) == std::string_view::npos) return;
      if (example.empty()) example = row.cells[column];
    }
    if (example.empty()) return;
    const bool others_are_wanted = names_any(spec_.columns, layout_.names) &&
                                   !names_any(spec_.columns, {&layout_.names[column], 1});
    if (others_are_wanted) return;
    warn(cat(quote_briefly(example),
             " is read as thousands, since another column has the other "
             "decimal mark; to choose, add :decimal=point or :decimal=comma to the file's name"));
  }

  const std::shared_ptr<const SourceFile>& source_;
  const FileSpec& spec_;
  const ReadOptions& options_;

  std::vector<SampleRow> rows_;
  std::vector<std::size_t> headers_;  // positions in `rows_`
  std::size_t first_data_ = 0;
  Layout layout_;
};

}  // namespace

Layout detect_layout(const std::shared_ptr<const SourceFile>& source, const FileSpec& spec,
                     const ReadOptions& options) {
  return LayoutFinder(source, spec, options).find();
}

}  // namespace perch::csv
