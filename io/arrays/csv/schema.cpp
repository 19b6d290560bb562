#include "io/arrays/csv/schema.h"

#include <algorithm>

#include "core/base/text.h"
#include "io/arrays/csv/columns.h"
#include "io/file/file_error.h"
#include "io/file/text_file.h"

namespace perch::csv {
namespace {

// A number of the column, if all of them hold `mark`.
std::string_view example_if_all_hold(char mark, std::span<const SampleRow> rows,
                                     std::size_t column) {
  std::string_view example;
  for (const SampleRow& row : rows) {
    if (row.kind(column) != CellKind::number) continue;
    if (row.cells[column].find(mark) == std::string_view::npos) return {};
    if (example.empty()) example = row.cells[column];
  }
  return example;
}

// The footer of a short file would have a say in what its columns hold.
void drop_footer(Sample& sample, std::size_t footer) {
  const Span last = span_in(sample.source, sample.rows.back().text);
  RowReader rest(std::string_view(sample.source->text).substr(last.offset + last.length),
                 sample.delimiter);
  if (Row row; footer < sample.rows.size() && !rest.next(row))
    sample.rows.resize(sample.rows.size() - footer);
}

// A column that shows no mark takes the first that the file shows.
void find_decimals(Schema& schema, const Sample& sample, const FileSpec& spec,
                   const ReadOptions& options) {
  const std::span rows = std::span(sample.rows).subspan(schema.first_data);
  schema.decimals.assign(schema.names.size(), spec.csv.decimal);
  char of_file = 0;
  for (const SampleRow& row : rows) {
    for (std::size_t column = 0; column < std::min(schema.kinds.size(), row.cells.size());
         ++column) {
      char& mark = schema.decimals[column];
      if (mark == 0 && schema.kinds[column] == CellKind::number)
        mark = decimal_mark_of(row.cells[column]);
      if (of_file == 0) of_file = mark;
    }
  }
  const char other = of_file == '.' ? ',' : '.';
  std::vector<std::size_t> wanted = columns_named_by(spec.columns, schema.names);
  std::ranges::sort(wanted);
  for (std::size_t column = 0; column < schema.names.size() && of_file != 0; ++column) {
    if (schema.decimals[column] != 0) continue;
    schema.decimals[column] = of_file;
    // A logger may write its times with one mark, and its readings, all like "21,503", with the
    // other.
    const std::string_view example = example_if_all_hold(other, rows, column);
    if (example.empty() || other == schema.delimiter ||
        (!wanted.empty() && !std::ranges::binary_search(wanted, column)))
      continue;
    warn_about(
        options, sample.source->name,
        fmt::format("{} is read as thousands, since another column has the other decimal mark; {}",
                    quote_briefly(example),
                    wanted.size() == 1
                        ? "to choose, add :decimal=point or :decimal=comma to the file's name"
                        : "read its column by itself to choose"));
  }
}

}  // namespace

Schema infer_schema(const std::shared_ptr<const SourceFile>& source, const FileSpec& spec,
                    const ReadOptions& options) {
  Sample sample = take_sample(source, spec, options);
  if (sample.rows.empty() && spec.csv.skip.value_or(0) > 0 && !source->text.empty())
    fail_in(source->name, fmt::format("no row is left after skip={}", spec.csv.skip.value_or(0)));
  if (sample.rows.empty()) fail_in(source->name, "the file is empty: it has no header and no rows");
  drop_footer(sample, spec.csv.footer.value_or(0));
  Schema schema{find_header(sample, spec, options), sample.delimiter};
  find_decimals(schema, sample, spec, options);
  const Span above =
      span_in(source, schema.first_data == 0 ? sample.rows[0].above.substr(0, 0)
                                             : sample.rows[schema.first_data - 1].text);
  const std::size_t start = above.offset + above.length + (schema.first_data == 0 ? 0 : 1);
  schema.data = std::string_view(source->text).substr(std::min(start, source->text.size()));

  // A spreadsheet that expects semicolons opens "a,b" and "1,2" as one column, and saves them so.
  const std::string& name = schema.names[0];
  if (schema.names.size() == 1 && spec.csv.decimal == 0 && schema.decimals[0] == ',' &&
      name.find(',') < name.size() && name.find(", ") > name.size()) {
    warn_about(options, source->name,
               fmt::format("{} is read as one column with decimal commas; add :decimal=comma to "
                           "the file's name to say so, or save its parts as separate columns",
                           quote_briefly(name)));
  }
  return schema;
}

}  // namespace perch::csv
