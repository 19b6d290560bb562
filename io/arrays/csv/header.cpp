#include "io/arrays/csv/header.h"

#include <algorithm>
#include <optional>
#include <set>

#include "core/base/text.h"
#include "io/arrays/csv/advice.h"
#include "io/arrays/csv/columns.h"
#include "io/arrays/csv/row_roles.h"
#include "io/file/text_file.h"

namespace perch::csv {
namespace {

class HeaderFinder {
 public:
  HeaderFinder(const Sample& sample, const FileSpec& spec, const ReadOptions& options)
      : sample_(sample), rows_(sample.rows), spec_(spec), options_(options) {}

  Header find() {
    if (spec_.csv.header) {
      data_ = std::min<std::size_t>(*spec_.csv.header, rows_.size());
      kinds_ = column_kinds(rows_, data_);
      take_names(0);
    } else if (const std::optional<std::size_t> named = last_row_with_name()) {
      start_at_name(*named);
    } else {
      start_at_data();
    }
    for (const std::size_t at : {data_, first_}) {
      if (at < rows_.size()) take_names_from_comments(rows_[at].above);
    }
    names_.resize(std::max(names_.size(), kinds_.size()));
    return {data_, data_ - first_, lines_above(first_), names_, kinds_};
  }

 private:
  [[nodiscard]] int line_of(std::size_t at) const { return sample_.place(rows_[at]).line; }
  [[nodiscard]] RowRole role(std::size_t at) const { return role_of(rows_[at], kinds_); }

  [[nodiscard]] int lines_above(std::size_t at) const {
    return at > 0 && at < rows_.size() ? line_of(at) - 1 : 0;
  }
  [[nodiscard]] std::string settings(std::size_t first, std::size_t count) const {
    return Header{.lines_above = lines_above(first)}.settings(count);
  }

  void warn(std::size_t at, std::string_view what) const {
    warn_about(options_, sample_.source->name,
               fmt::format("line {}, {}, {}", line_of(at), quote_briefly(rows_[at].text), what));
  }

  [[nodiscard]] std::vector<std::size_t> named_in(std::size_t at) const {
    return columns_named_by(spec_.columns, rows_[at].texts());
  }

  // Of two rows of one header that both hold names, the later counts unless it holds fewer, or they
  // are units: the column "s" is the first one under "s,t" and "m,s".
  [[nodiscard]] bool outranks(std::size_t later, std::size_t earlier) const {
    const std::vector<std::size_t> columns = named_in(later);
    const auto is_unit = [&](std::size_t column) {
      return is_known_unit(rows_[later].cells[column]);
    };
    return !columns.empty() &&
           (rows_[later].cells.size() != rows_[earlier].cells.size() ||
            (columns.size() >= named_in(earlier).size() && !std::ranges::all_of(columns, is_unit)));
  }

  // Whether `row` has a number under one of these `columns` of the row `names`. R's rows have one
  // cell more than their header, at the start.
  [[nodiscard]] bool has_number_under(std::size_t names, std::span<const std::size_t> columns,
                                      const SampleRow& row) const {
    const std::size_t shift = row.cells.size() == rows_[names].cells.size() + 1 ? 1 : 0;
    return std::ranges::any_of(columns, [&](std::size_t column) {
      return row.kind(column) == CellKind::number || row.kind(column + shift) == CellKind::number;
    });
  }

  // The last row above the data that holds a name which was asked for. The data begin with a row
  // that has a number under that name and no word at its start, as a "key,value" line has.
  [[nodiscard]] std::optional<std::size_t> last_row_with_name() const {
    std::optional<std::size_t> latest;
    std::optional<std::size_t> over_labels;  // the widest over rows that begin with words
    std::vector<std::size_t> columns;
    for (std::size_t at = 0; at < rows_.size() && !spec_.columns.empty(); ++at) {
      const SampleRow& row = rows_[at];
      const bool has_number = latest && has_number_under(*latest, columns, row);
      if (has_number && (row.kind(0) == CellKind::number || row.kind(0) == CellKind::number_like))
        return latest;
      if (has_number && (!over_labels || row.cells.size() > rows_[*over_labels].cells.size()))
        over_labels = latest;
      if (!has_number && row.count(CellKind::number) < row.cells.size() && !named_in(at).empty() &&
          (!latest || *latest + 1 < at || row.after_gap || outranks(at, *latest))) {
        latest = at;
        columns = named_in(at);
      }
    }
    return over_labels;
  }

  void start_at_name(std::size_t named) {
    // A second table, under the same name, has no say in the columns of the first.
    std::size_t end = std::min(named + 2, rows_.size());
    while (end < rows_.size() &&
           (rows_[end].count(CellKind::number) > 0 || rows_[end - 1].count(CellKind::number) == 0 ||
            named_in(end).empty()))
      ++end;
    const std::span table = rows_.subspan(named, end - named);
    const std::vector<std::size_t> columns = named_in(named);
    const auto is_data = [&](const SampleRow& row) {
      return row.kind(columns[0]) != CellKind::word || has_number_under(named, columns, row);
    };
    kinds_ =
        column_kinds(table, std::find_if(table.begin() + 1, table.end(), is_data) - table.begin());
    // A logger may write a closing remark only in the rows that have one.
    const auto lacks_last = [&](const SampleRow& row) {
      const bool is_whole = row.text.end() != std::string_view(sample_.source->text).end();
      return is_whole && row.cells.size() + 1 == kinds_.size();
    };
    if (kinds_.back() == CellKind::word && std::ranges::any_of(table.subspan(1), lacks_last))
      kinds_.pop_back();
    data_ = named + 1;
    take_names(named);
    if (role(named) == RowRole::data && !counts_from_zero(rows_[named])) {
      warn(named, fmt::format("is taken as the header, not as data; add {} to say so",
                              settings(named, 1)));
    }
    skip_units(named, named + 1);
    align_names(named);
    warn_of_data_above(named);
  }

  // With no name to go by, the data begin with the first row that is like the rest.
  void start_at_data() {
    kinds_ = column_kinds(rows_, 0);
    std::optional<std::size_t> first;  // of the last run of rows of names
    std::size_t last = 0;
    for (data_ = end_of_key_values(rows_, kinds_); data_ < rows_.size(); ++data_) {
      const SampleRow& row = rows_[data_];
      // A spreadsheet writes the empty row under a title as "".
      if (row.filled_width() == 0 && data_ + 1 < rows_.size() &&
          role(data_ + 1) == RowRole::names) {
        first.reset();
      } else if (role(data_) == RowRole::names || (data_ == 0 && counts_from_zero(row))) {
        if (!first || row.after_gap) first = data_;
        last = data_;
      } else if (role(data_) == RowRole::data) {
        break;
      }
    }
    if (!first) return start_without_header();
    skip_units(*first, last + 1);
    take_names(*first);
    warn_of_data_above(*first);
  }

  void start_without_header() {
    if (data_ > 0) check_title(data_ - 1);
    first_ = data_;
    if (data_ < rows_.size() && may_be_numbered_header(rows_.subspan(data_))) {
      warn(data_, fmt::format("may name the columns; it is read as data. To choose, add {} or {} "
                              "to the file's name",
                              settings(data_, 1), settings(data_, 0)));
    }
  }

  void check_title(std::size_t at) const {
    const SampleRow& row = rows_[at];
    const std::string skip = fmt::format(":skip={}", line_of(at));
    if (role(at) == RowRole::mixed) {
      throw Refusal(sample_.place(row),
                    "this row mixes numbers and text, so it may be names or data",
                    {{"if it holds names", settings(at, 1)},
                     {"if it is data", settings(at, 0)},
                     {"if it is a title", skip}});
    }
    const bool adjacent = data_ == rows_.size() || !rows_[data_].after_gap;
    const std::size_t numbers = row.count(CellKind::number);
    if ((numbers > 0 && numbers == row.filled_width()) ||
        (adjacent && (numbers > 0 || (row.filled_width() > 1 && sample_.delimiter != ' ')))) {
      refuse_width(at);
    }
    warn_about(options_, sample_.source->name,
               fmt::format("the text down to line {} is taken as a title; add {} to say so",
                           line_of(at), skip));
  }

  [[noreturn]] void refuse_width(std::size_t at) const {
    std::vector<Advice> advice{{"if it is a title", fmt::format(":skip={}", line_of(at))}};
    if (rows_[at].count(CellKind::word) > 0) {
      advice.insert(advice.begin(), {"if it names the columns from the left", settings(at, 1)});
    }
    throw Refusal(sample_.place(rows_[at]),
                  fmt::format("the rows below have {} cells, but this one has {}", kinds_.size(),
                              rows_[at].cells.size()),
                  advice, sample_.delimiter == ',' ? "numbers with commas need quotes" : "");
  }

  // Sets `data_` past the header that begins at `first`: past its rows before `end`, and the rows
  // of units or dashes after those. Text that is not known to be units may be bad data.
  void skip_units(std::size_t first, std::size_t end) {
    while (end < rows_.size() && holds_no_data(rows_[end], kinds_)) ++end;
    // Under a lone column of numbers, one bad value is likelier than a row of units.
    if (end > first + 1 && std::ranges::count(kinds_, CellKind::number) <= 1) {
      const std::vector cells = cells_over_numbers(rows_[end - 1], kinds_);
      const bool under_title =
          named_in(first).empty() && rows_[end - 2].text.find(' ') != std::string::npos;
      if (cells.empty()) end = first + 1;
      if (!cells.empty() && !may_be_unit(cells[0]) && !(under_title && may_be_name(cells[0])))
        --end;
    }
    data_ = end;
    for (std::size_t at = end - 1; at > first; --at) {
      if (is_of_dashes(rows_[at]) || (rows_[at].count(CellKind::number) == 0 &&
                                      is_of_units(cells_over_numbers(rows_[at], kinds_))))
        continue;
      warn(at, fmt::format("is taken as a header, not as data; add {} to say so",
                           settings(first, end - first)));
      break;
    }
    if (data_ == rows_.size() || !is_of_dashes(rows_[data_])) return;
    if (rows_[data_].count(CellKind::missing) > 0) {
      warn(data_,
           fmt::format("is taken as units; if these are missing values, add {} to the file's name",
                       settings(first, data_ - first)));
    }
    ++data_;
  }

  // From the rows between `first` and the data: the one that was asked for, or else the fullest.
  void take_names(std::size_t first) {
    first_ = first;
    if (first == data_) return;
    std::size_t best = first;
    for (std::size_t at = first + 1; at < data_; ++at) {
      const bool is_fuller =
          kinds_.size() == 1
              ? !may_be_unit(rows_[at].cells[0]) && !is_of_dashes(rows_[at])
              : role(at) != RowRole::title && rows_[at].filled_cells() > rows_[best].filled_cells();
      if (named_in(best).empty() ? is_fuller || !named_in(at).empty() : outranks(at, best))
        best = at;
    }
    names_ = rows_[best].texts();
    if (spec_.csv.header && names_.size() < kinds_.size()) {
      warn(best,
           fmt::format("names only the first {} of {} columns", names_.size(), kinds_.size()));
    }
    names_.resize(rows_[best].filled_width());
  }

  // NumPy writes its header as a comment. Of several, the last with a name that was asked for
  // counts.
  void take_names_from_comments(std::string_view lines) {
    if (!columns_named_by(spec_.columns, names_).empty()) return;
    const std::vector<std::string_view> comments = comments_in(lines);
    for (std::size_t at = comments.size(); at-- > 0;) {
      const std::string_view text = comments[at].substr(
          std::min(comments[at].find_first_not_of(comments[at][0]), comments[at].size()));
      SampleRow row;
      if (!RowReader(text, sample_.delimiter).next(row) || row.cells.size() != kinds_.size())
        continue;
      const bool is_named = !columns_named_by(spec_.columns, row.texts()).empty();
      if (is_named || (first_ == data_ && at + 1 == comments.size() && comments[at][0] == '#'))
        names_ = row.texts();
      if (is_named) return;
    }
  }

  // Settles which column each name belongs to, where the header and the rows differ in width.
  void align_names(std::size_t named) {
    const std::size_t cells = rows_[named].cells.size();
    const char delimiter = sample_.delimiter;
    if (names_.size() > kinds_.size()) {  // a name may hold a space or a comma
      if (delimiter == ' ') refuse_width(named);
      if (delimiter != ',' || (data_ > named + 1 && rows_[named + 1].cells.size() == cells)) return;
      warn(named, fmt::format("has more cells than the rows below, so it names them from the left; "
                              "add {} to say so",
                              settings(named, data_ - named)));
    } else if (cells < kinds_.size() && data_ < rows_.size()) {  // R names each row
      const bool is_quoted = without_blanks(rows_[data_].text).starts_with('"');
      const bool has_labels = kinds_[0] == CellKind::word || rows_[data_].cells[0] == "1";
      if (cells + 1 < kinds_.size() || !(is_quoted || (has_labels && delimiter != ',')))
        refuse_width(named);
      names_.insert(names_.begin(), "");
      if (is_quoted_as_by_r(rows_[named], rows_[data_])) return;
      warn(named, fmt::format("is one name short, so the first column is taken as names of rows; "
                              "if it is the last that has no name, add {} to the file's name",
                              settings(named, data_ - named)));
    }
  }

  // A row with a number could be data, unless it begins with a word and is unlike the data. So
  // could any that is below one of the header's names.
  void warn_of_data_above(std::size_t header) const {
    const std::set<std::string_view> names(names_.begin(), names_.end());
    const auto is_name = [&](std::string_view cell) {
      return !cell.empty() && names.contains(cell);
    };
    bool is_headed = false;
    for (std::size_t at = 0; at < header; ++at) {
      const SampleRow& row = rows_[at];
      if (row.count(CellKind::number) == 0 && !may_be_data_of_another_table(row)) {
        is_headed = is_headed || std::ranges::any_of(row.cells, is_name);
        continue;
      }
      if (row.kind(0) == CellKind::word && role(at) != RowRole::data && !is_headed) continue;
      return warn(
          at,
          fmt::format(
              "is left out, like all that is above the header on line {}; add :skip={} to say so",
              line_of(header), line_of(header) - 1));
    }
  }

  const Sample& sample_;
  std::span<const SampleRow> rows_;
  const FileSpec& spec_;
  const ReadOptions& options_;

  std::size_t first_ = 0;  // of the header's rows
  std::size_t data_ = 0;
  std::vector<std::string> names_;
  std::vector<CellKind> kinds_;
};

}  // namespace

std::string Header::settings(std::size_t count) const {
  return fmt::format("{}:header={}", lines_above > 0 ? fmt::format(":skip={}", lines_above) : "",
                     count == 0   ? "no"
                     : count == 1 ? "yes"
                                  : fmt::to_string(count));
}

Header find_header(const Sample& sample, const FileSpec& spec, const ReadOptions& options) {
  return HeaderFinder(sample, spec, options).find();
}

}  // namespace perch::csv
