#include "io/arrays/csv/sample.h"

#include <algorithm>
#include <span>

#include "core/base/text.h"
#include "io/arrays/csv/advice.h"
#include "io/arrays/csv/columns.h"
#include "io/file/number_syntax.h"
#include "io/file/text_file.h"

namespace perch::csv {
namespace {

bool has_space(std::string_view text) { return without_blanks(text).find(' ') < text.size(); }

bool holds_name(const SampleRow& row, const FileSpec& spec) {
  return !columns_named_by(spec.columns, row.texts()).empty();
}

// Two points for a row of numbers. Commas and spaces also occur within cells, so they get only one
// where text remains. A header of the same width breaks a tie.
std::size_t delimiter_score(std::span<const SampleRow> rows, char delimiter) {
  const bool occurs_in_cells = delimiter == ',' || delimiter == ' ';
  std::size_t score = 0;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const SampleRow& row = rows[at];
    if (row.cells.size() < 2 || row.count(CellKind::number) == 0) continue;
    // "1,<tab>2" is padded, not separated, by the tab.
    if (row.cells[0].ends_with(',') || row.cells[0].ends_with(';')) continue;
    if (score == 0 && at > 0 && rows[at - 1].cells.size() == row.cells.size()) ++score;
    const bool has_text = row.count(CellKind::word) + row.count(CellKind::number_like) > 0 ||
                          std::ranges::any_of(row.cells, has_space);
    score += occurs_in_cells && has_text ? 1 : 2;
  }
  return score;
}

std::vector<SampleRow> sample_rows(std::string_view text, char delimiter,
                                   std::size_t enough_numbers = 1000) {
  constexpr std::size_t most_rows = 500;
  constexpr std::size_t enough_rows = 8;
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

// With decimal commas, a comma can separate only quoted numbers.
char detect_delimiter(std::string_view text, const FileSpec& spec) {
  // Every delimiter is judged on the same whole lines.
  constexpr std::size_t enough_bytes = 1 << 14;
  constexpr int enough_lines = 4;
  const std::vector<SampleRow> lines = sample_rows(text, no_delimiter);
  if (lines.empty()) return ',';
  std::size_t last = 0;
  std::size_t bytes = 0;
  std::size_t lone_numbers = 0;
  for (;; ++last) {
    const std::string_view line = lines[last].text;
    const bool may_split = line.find(',') < line.size() || has_space(line);
    lone_numbers += lines[last].count(CellKind::number) > 0 && !may_split ? 1 : 0;
    bytes += line.size();
    if (last + 1 == lines.size() || (last >= enough_lines && bytes > enough_bytes)) break;
  }
  text = text.substr(0, lines[last].text.data() + lines[last].text.size() - text.data());

  const bool comma_separates =
      spec.csv.decimal != ',' || text.find("\",") < text.size() || text.find(",\"") < text.size();
  char best = 0;
  std::size_t best_score = 0;
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    if (text.find(delimiter) > text.size() || (delimiter == ',' && !comma_separates)) continue;
    const std::vector<SampleRow> rows = sample_rows(text, delimiter, SIZE_MAX);
    std::size_t score = delimiter_score(rows, delimiter);
    // The lines above the header may have another delimiter, and outnumber the data.
    const auto is_header = [&](const SampleRow& row) {
      return row.cells.size() > 1 && row.count(CellKind::number) == 0 && holds_name(row, spec);
    };
    if (const auto header = std::ranges::find_if(rows, is_header);
        header != rows.end() && delimiter != ' ')
      score +=
          delimiter_score({header, rows.end()}, delimiter) > 0 ? 2 * (header - rows.begin()) : 0;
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

std::string_view after_lines(std::string_view text, int lines) {
  for (; lines > 0 && !text.empty(); --lines) {
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  }
  return text;
}

bool has_leading_zero(std::string_view cell) {
  return cell.size() > 1 && cell[0] == '0' && is_digit(cell[1]);
}

// Lines such as "12 500" are two columns, but "12 000" is more likely one number.
void refuse_spaced_thousands(const std::vector<SampleRow>& rows,
                             const std::shared_ptr<const SourceFile>& source) {
  const SampleRow* padded = nullptr;
  for (const SampleRow& row : rows) {
    if (row.count(CellKind::number) < row.cells.size()) continue;
    if (kind_of(without_blanks(row.text)) != CellKind::number) return;
    if (padded == nullptr && row.cells.size() > 1 && has_leading_zero(row.cells.back()))
      padded = &row;
  }
  if (padded == nullptr) return;
  throw Refusal(
      place_of(span_in(source, padded->text)),
      fmt::format("the space in {} may separate columns or thousands", quote_briefly(padded->text)),
      {{"for columns", ":delimiter=space"}, {"for thousands", ":delimiter=semicolon"}});
}

// Lines such as "1,5" are two columns, or one with a decimal comma.
bool commas_are_decimal(const std::vector<SampleRow>& rows,
                        const std::shared_ptr<const SourceFile>& source, const FileSpec& spec,
                        const ReadOptions& options) {
  const auto first = std::find_if(rows.begin(), rows.end(), [](const SampleRow& row) {
    return row.count(CellKind::number) == row.cells.size();
  });
  const SampleRow* example = nullptr;
  bool padded = false;
  for (auto row = first; row != rows.end(); ++row) {
    if (row->cells.size() == 1) continue;
    if (!plain_number(without_blanks(row->text), ',') || row->filled_width() != 2 ||
        row->cells[0].empty() || row->cells[0].find('.') != std::string_view::npos) {
      return false;
    }
    if (example == nullptr) example = &*row;
    padded = padded || has_leading_zero(row->cells[1]) || row->cells[0] == "-0";
  }
  if (example == nullptr || (first != rows.begin() && first[-1].cells.size() > 1)) return false;
  const std::string question = fmt::format("{} may be two columns, or one with a decimal comma",
                                           quote_briefly(example->text));
  if (first == rows.begin() || first->after_gap) {
    if (!padded) return false;
    throw Refusal(place_of(span_in(source, example->text)), question,
                  {{"for two columns", ":delimiter=comma"}, {"for one", ":decimal=comma"}});
  }
  if (!holds_name(first[-1], spec)) {
    warn_about(options, source->name,
               fmt::format("{}; it is read as one, like the header. Add :decimal=comma to the "
                           "file's name to say so",
                           question));
  }
  return true;
}

}  // namespace

std::size_t SampleRow::count(CellKind kind) const {
  return std::count(kinds.begin(), kinds.end(), kind);
}

std::vector<std::string> SampleRow::texts() const {
  std::vector<std::string> result(cells.size());
  std::transform(cells.begin(), cells.end(), result.begin(), cell_text);
  return result;
}

Error::Place Sample::place(const Row& row) const { return place_of(span_in(source, row.text)); }

Sample take_sample(const std::shared_ptr<const SourceFile>& source, const FileSpec& spec,
                   const ReadOptions& options) {
  std::string_view text = after_lines(source->text, spec.csv.skip.value_or(0));
  char delimiter = spec.csv.delimiter;
  if (text.find('\n') == 5 && lower_case(text.substr(0, 4)) == "sep=") {  // Excel's hint
    if (delimiter == 0) delimiter = text[4];
    text = after_lines(text, 1);
  }
  const bool is_given = delimiter != 0;
  if (!is_given) delimiter = detect_delimiter(text, spec);
  std::vector<SampleRow> rows = sample_rows(text, delimiter);
  if (!is_given && delimiter == ' ') refuse_spaced_thousands(rows, source);
  if (!is_given && delimiter == ',' && spec.csv.decimal == 0 &&
      commas_are_decimal(rows, source, spec, options)) {
    return {source, no_delimiter, sample_rows(text, no_delimiter)};
  }
  return {source, delimiter, std::move(rows)};
}

}  // namespace perch::csv
