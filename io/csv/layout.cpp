#include "io/csv/layout.h"

#include <algorithm>
#include <array>
#include <map>

#include "core/text.h"
#include "io/csv/columns.h"
#include "io/csv/delimiter.h"
#include "io/file_error.h"
#include "io/number_syntax.h"
#include "io/text_file.h"

namespace perch::csv {
namespace {

std::string_view after_lines(std::string_view text, int lines) {
  for (; lines > 0 && !text.empty(); --lines) {
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  }
  return text;
}

std::vector<std::string> cell_texts(const Row& row) {
  std::vector<std::string> texts;
  for (const std::string_view cell : row.cells) texts.push_back(cell_text(cell));
  return texts;
}

// "V", "kPa", "[deg C]", "°C", "m/s": but not "oops", which is more likely a bad value.
bool looks_like_unit(std::string_view cell) {
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  return cell.size() <= 2 || cell.starts_with('(') || cell.starts_with('[') ||
         (cell.size() <= 5 && !std::all_of(cell.begin() + 1, cell.end(), is_lower) &&
          std::any_of(cell.begin(), cell.end(),
                      [](char letter) { return letter < 'A' || letter > 'Z'; }));
}

class LayoutFinder {
 public:
  LayoutFinder(const std::shared_ptr<const SourceFile>& source, const FileSpec& spec,
               const ReadOptions& options)
      : source_(source), spec_(spec), options_(options) {}

  Layout find() {
    split_rows();
    if (rows_.empty()) fail_in(source_->name, "the file is empty: it has no header and no rows");
    measure_columns();
    if (spec_.csv.header) {
      first_data_ = std::min<std::size_t>(*spec_.csv.header, rows_.size());
      for (std::size_t at = 0; at < first_data_; ++at) headers_.push_back(at);
    } else {
      find_first_data();
      check_rows_above();
    }
    choose_names();
    find_decimals();
    const SampleRow& last = rows_[std::min(first_data_, rows_.size() - 1)];
    layout_.data = text_.substr(last.text.data() - text_.data() +
                                (first_data_ < rows_.size() ? 0 : last.text.size()));
    return layout_;
  }

 private:
  [[nodiscard]] std::size_t width() const { return layout_.kinds.size(); }
  [[nodiscard]] int line_of(const Row& row) const {
    return place_of(span_in(source_, row.text)).line;
  }
  [[nodiscard]] bool is_wanted(const Row& row) const {
    return !spec_.columns.empty() && names_any(spec_.columns, cell_texts(row));
  }
  void warn(const std::string& message) const { warn_about(options_, source_->name, message); }

  void split_rows() {
    text_ = after_lines(source_->text, spec_.csv.skip.value_or(0));
    char& delimiter = layout_.delimiter = spec_.csv.delimiter;
    const std::string first =
        lower_case(text_.substr(0, std::min<std::size_t>(text_.find('\n'), 9)));
    if (first.size() == 5 && first.starts_with("sep=")) {  // Excel's hint
      if (delimiter == 0) delimiter = text_[4];
      text_ = after_lines(text_, 1);
    }
    const bool given = delimiter != 0;
    if (!given) delimiter = detect_delimiter(text_, spec_.csv.decimal);
    rows_ = sample_rows(text_, delimiter);
    if (!given && delimiter == ',' && spec_.csv.decimal == 0) settle_lone_commas();
  }

  // Lines such as "1,5" are two columns, or one with a decimal comma.
  void settle_lone_commas() {
    const auto first = std::find_if(rows_.begin(), rows_.end(), [](const SampleRow& row) {
      return row.count(CellKind::number) == row.cells.size();
    });
    const SampleRow* example = nullptr;
    bool padded = false;
    for (auto row = first; row != rows_.end(); ++row) {
      if (row->cells.size() == 1) continue;
      if (!plain_number(without_blanks(row->text), ',') || row->filled_width() != 2 ||
          row->cells[0].empty() || row->cells[0].find('.') != std::string_view::npos) {
        return;
      }
      if (example == nullptr) example = &*row;
      padded = padded || (row->cells[1].size() > 1 && row->cells[1][0] == '0');
    }
    if (example == nullptr || (first != rows_.begin() && first[-1].cells.size() > 1)) return;
    const std::string question =
        cat(quote_briefly(example->text), " may be two columns, or one with a decimal comma");
    const std::string help = "add :delimiter=comma or :decimal=comma to the file's name.";
    if (first == rows_.begin() || first->after_gap) {
      if (padded) fail(span_in(source_, example->text), question, help);
      return;
    }
    if (!is_wanted(first[-1]))
      warn(cat(question, "; it is read as one, like the header. To choose, ", help));
    layout_.delimiter = no_delimiter;
    rows_ = sample_rows(text_, no_delimiter);
  }

  // The commonest width of the rows that hold numbers, and what each column mostly holds in those.
  void measure_columns() {
    std::map<std::size_t, std::size_t> rows_of_width;
    std::size_t common = rows_.back().cells.size();
    for (const SampleRow& row : rows_) {
      if (row.count(CellKind::number) == 0) continue;
      const std::size_t votes = ++rows_of_width[row.cells.size()];
      if (votes >= rows_of_width[common]) common = row.cells.size();
    }
    std::vector<std::array<int, 5>> tallies(common);
    std::size_t filled = 1;
    for (const SampleRow& row : rows_) {
      if (row.cells.size() != common) continue;
      filled = std::max(filled, row.filled_width());
      if (row.count(CellKind::number) == 0 && row.count(CellKind::word) == row.filled_width())
        continue;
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
    if (misfits == 0)
      return fitting > 0 || row.count(CellKind::word) < width() ? Role::data : Role::names;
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
      if (role == Role::data) break;
      if (role == Role::names || (role == Role::mixed && !named && is_wanted(row))) {
        if (row.after_gap && !named) headers_.clear();
        headers_.push_back(at);
      }
    }
    first_data_ = at;
    // Whatever lies between the header and the first clean row is data, and reported if it is bad.
    if (!headers_.empty()) first_data_ = headers_.back() + 1;
    if (first_data_ < rows_.size() &&
        rows_[first_data_].text.find_first_not_of("-=+|:,; \t") == std::string_view::npos &&
        rows_[first_data_].text.find("---") != std::string_view::npos) {
      ++first_data_;  // a rule under the names
    }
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
    if (adjacent && (above.count(CellKind::number) > 0 ||
                     (above.filled_width() > 1 && layout_.delimiter != ' '))) {
      fail(span_in(source_, above.text),
           cat("the rows below have ", width(), " cells, but this one has ", above.cells.size()),
           cat("if it is a title, add ", skip,
               " to the file's name. Numbers with commas need quotes."));
    }
    warn(cat("the text down to line ", line_of(above), " is taken as a title; add ", skip,
             " to say so"));
  }

  // With one column of numbers, a second row of names may just be a bad first value.
  void check_second_header() {
    const std::vector<CellKind>& kinds = layout_.kinds;
    if (std::count(kinds.begin(), kinds.end(), CellKind::number) > 1) return;
    const SampleRow& last = rows_[headers_.back()];
    const std::size_t column =
        std::find(kinds.begin(), kinds.end(), CellKind::number) - kinds.begin();
    if (is_wanted(last) || (column < width() && looks_like_unit(last.cells[column]))) return;
    if (column == width() || is_wanted(rows_[headers_[headers_.size() - 2]])) {
      first_data_ = headers_[column == width() ? 1 : headers_.size() - 1];
      headers_.resize(column == width() ? 1 : headers_.size() - 1);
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
        names = cell_texts(row);
      }
    }
    // NumPy writes its header as a comment.
    if (Row row; headers_.empty() && first_data_ < rows_.size() &&
                 RowReader(rows_[first_data_].comment, layout_.delimiter).next(row) &&
                 row.cells.size() == width()) {
      names = cell_texts(row);
    }
    names.resize(width());
  }

  void find_decimals() {
    layout_.decimals.assign(width(), spec_.csv.decimal);
    char of_file = 0;
    for (std::size_t at = first_data_; at < rows_.size(); ++at) {
      for (std::size_t column = 0; column < std::min(width(), rows_[at].cells.size()); ++column) {
        char& mark = layout_.decimals[column];
        if (mark == 0 && layout_.kinds[column] == CellKind::number)
          mark = decimal_mark_of(rows_[at].cells[column]);
        if (of_file == 0) of_file = mark;
      }
    }
    std::replace(layout_.decimals.begin(), layout_.decimals.end(), '\0', of_file);
  }

  const std::shared_ptr<const SourceFile>& source_;
  const FileSpec& spec_;
  const ReadOptions& options_;
  std::string_view text_;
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
