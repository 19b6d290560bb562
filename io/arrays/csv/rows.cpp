#include "io/arrays/csv/rows.h"

#include <algorithm>

#include "core/base/text.h"
#include "io/file/number_syntax.h"
#include "io/file/text_file.h"

namespace perch::csv {
namespace {

// A spreadsheet's "#DIV/0!", "#NAME?" or "#N/A", in any language. A row may begin with one, and is
// then no comment.
bool starts_with_error_code(std::string_view text) {
  if (!text.starts_with('#')) return false;
  const auto is_of_code = [](unsigned char byte) {
    constexpr unsigned char past_cyrillic_capitals = 0xD1;
    return (byte >= '/' && byte <= '9') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= 0x80 && byte < past_cyrillic_capitals);
  };
  std::size_t end = std::find_if_not(text.begin() + 1, text.end(), is_of_code) - text.begin();
  const std::string_view code = text.substr(1, end - 1);
  if (code.size() > 2 && text.substr(end, 1).find_first_of("!?") == 0) {
    ++end;
  } else if (code != "NV" && (code.size() != 3 || !code.starts_with("N/"))) {
    return false;
  }
  const std::size_t next = text.find_first_not_of(' ', end);
  return next > text.size() || !is_letter(text[next]);
}

bool is_comment(std::string_view line) {
  if (line.starts_with('#')) return !starts_with_error_code(line);
  return line.starts_with("//") || line.starts_with("% ") || line.starts_with("```");
}

}  // namespace

std::size_t Row::filled_width() const {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

std::size_t RowReader::skip_blanks(std::size_t at) const {
  while (at < rest_.size() && is_blank(rest_[at]) && (rest_[at] != '\t' || delimiter_ != '\t'))
    ++at;
  return at;
}

std::size_t RowReader::end_of_cell(std::size_t at) const {
  const char also = delimiter_ == ' ' ? '\t' : delimiter_;
  while (at < rest_.size() && rest_[at] != delimiter_ && rest_[at] != '\n' && rest_[at] != also)
    ++at;
  return at;
}

// Takes one row from the text. False if it holds nothing.
bool RowReader::split(Row& row) {
  row.cells.clear();
  row.unclosed_quote = false;
  bool filled = false;
  std::size_t at = 0;
  for (;; ++at) {
    const std::size_t start = at = skip_blanks(at);
    if (delimiter_ == ' ' && rest_.substr(at).starts_with("# ")) {
      at = std::min(rest_.find('\n', at), rest_.size());
    }
    if (delimiter_ == ' ' && (at == rest_.size() || rest_[at] == '\n')) break;
    std::size_t close = std::string_view::npos;
    if (at < rest_.size() && rest_[at] == '"') {
      close = rest_.find('"', at + 1);
      while (close < rest_.size() - 1 && rest_[close + 1] == '"')
        close = rest_.find('"', close + 2);
      if (close < rest_.size()) at = close;
    }
    at = end_of_cell(at);
    std::string_view cell = without_blanks(rest_.substr(start, at - start));
    if (close < rest_.size() && start + cell.size() == close + 1) {
      cell = without_blanks(cell.substr(1, cell.size() - 2));
      // A lone "" is how a file of one column marks an empty cell.
      filled = filled || (start == 0 && (at == rest_.size() || rest_[at] == '\n'));
    } else if (cell.starts_with('"') && (close > rest_.size() || cell.find('\n') < cell.size())) {
      row.unclosed_quote = true;
    }
    filled = filled || !cell.empty();
    row.cells.push_back(cell);
    if (at == rest_.size() || rest_[at] == '\n') break;
  }
  row.text = rest_.substr(0, at);
  rest_.remove_prefix(std::min(at + 1, rest_.size()));
  return filled;
}

bool RowReader::next(Row& row) {
  row.after_gap = row.after_empty_cells = false;
  const std::string_view start = rest_;
  while (!rest_.empty()) {
    row.above = start.substr(0, start.size() - rest_.size());
    const std::string_view line = rest_.substr(skip_blanks(0));
    if (is_comment(line)) {
      const std::size_t end = std::min(line.find('\n'), line.size());
      rest_ = line.substr(std::min(end + 1, line.size()));
    } else if (split(row)) {
      return true;
    } else {
      row.after_gap = true;
      row.after_empty_cells = row.after_empty_cells || row.cells.size() > 1;
    }
  }
  row.above = start;
  return false;
}

std::vector<std::string_view> comments_in(std::string_view lines) {
  std::vector<std::string_view> comments;
  while (!lines.empty()) {
    const std::size_t end = std::min(lines.find('\n'), lines.size());
    const std::string_view line = without_blanks(lines.substr(0, end));
    if (is_comment(line)) comments.push_back(line);
    lines.remove_prefix(std::min(end + 1, lines.size()));
  }
  return comments;
}

std::string cell_text(std::string_view cell) {
  std::string text;
  for (std::size_t at = 0; at < cell.size(); ++at) {
    text += cell[at];
    if (cell.substr(at).starts_with("\"\"")) ++at;
  }
  return text;
}

CellKind kind_of(std::string_view cell) {
  constexpr std::string_view missing[] = {"na",   "n/a",  "#n/a", "#nv", "#n/d",   "<na>",
                                          "null", "none", "-",    "--",  "\u2014", "?"};
  if (cell.empty()) return CellKind::empty;
  if (plain_number(cell, '.') || plain_number(cell, ',')) return CellKind::number;
  if (cell.size() <= 4 &&
      std::count(std::begin(missing), std::end(missing), lower_case(cell)) > 0) {
    return CellKind::missing;
  }
  const auto first = std::find_if(cell.begin(), cell.end(), [](char letter) {
    return is_letter(letter) || is_digit(letter) || static_cast<unsigned char>(letter) >= 0xC3;
  });
  const bool wide_digit = cell >= "\uFF10" && cell < "\uFF1A";
  const bool like_number =
      (first != cell.end() && is_digit(*first)) || wide_digit || starts_with_error_code(cell);
  return like_number ? CellKind::number_like : CellKind::word;
}

char decimal_mark_of(std::string_view cell) {
  if (cell.find_first_of(".,") == std::string_view::npos) return 0;
  const bool point = plain_number(cell, '.').has_value();
  const bool comma = plain_number(cell, ',').has_value();
  return point == comma ? '\0' : point ? '.' : ',';
}

}  // namespace perch::csv
