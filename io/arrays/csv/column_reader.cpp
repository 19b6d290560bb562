#include "io/arrays/csv/column_reader.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "io/file/file_error.h"
#include "io/file/number_syntax.h"

namespace perch::csv {
namespace {

constexpr std::size_t longest_preamble = 1 << 16;  // bytes; well within the first piece

// Whether `cell` is an integer, such as a timestamp, that the float `value` misses.
bool is_rounded_integer(std::string_view cell, Word value, Type type) {
  const std::size_t exact_digits = type == Type::f64   ? 15
                                   : type == Type::f32 ? 7
                                   : type == Type::f16 ? 3
                                                       : 2;
  if (cell.size() <= exact_digits || !is_float(type) ||
      !std::all_of(cell.begin() + (cell[0] == '-' ? 1 : 0), cell.end(), is_digit)) {
    return false;
  }
  const std::optional<Word> exact = parse_number(cell, Type::i64);
  return exact && *exact != convert(value, type, Type::i64);
}

bool is_infinite(Word value, Type type) {
  return type == Type::f32 ? std::isinf(from_word<float>(value))
         : type == Type::f64
             ? std::isinf(from_word<double>(value))
             : is_only_stored(type) && is_infinite(convert(value, type, Type::f32), Type::f32);
}

}  // namespace

ColumnReader::ColumnReader(const Pieces& pieces, const FileSpec& spec, const ReadOptions& options)
    : pieces_(pieces),
      schema_(pieces.schema()),
      spec_(spec),
      options_(options),
      path_(pieces.path()),
      rows_(pieces, spec, options),
      type_(options.type.value_or(Type::f32)),
      decimals_(schema_.decimals) {
  if (spec.columns.empty() || spec.columns == "*") {
    selection_ = columns_of_numbers();
  } else {
    selection_ = ColumnIndex(schema_.names).select(spec.columns, path_, other_headers());
  }
  if (holds_keys()) key_numbers_ = std::make_shared<decltype(key_numbers_)::element_type>();
}

bool ColumnReader::holds_keys() const {
  if (!spec_.csv.key) {
    const std::size_t column = selection_.columns[0];
    return options_.is_key && is_integer(type_) && columns() == 1 &&
           column < schema_.kinds.size() && is_text(schema_.kinds[column]);
  }
  if (!*spec_.csv.key) return false;
  if (columns() != 1 || (spec_.columns.empty() && schema_.names.size() > 1)) {
    fail_in(path_, "keys are read from one column", "name it, as in sales.csv:region:key=yes.");
  }
  if (!is_integer(type_)) {
    fail_in(path_, fmt::format("keys are read as integers, but the declared type is {}", type_),
            "declare the type as i32.");
  }
  return true;
}

std::vector<std::string> ColumnReader::keys() const {
  if (!key_numbers_) return {};
  std::vector<std::string> names(key_numbers_->size());
  for (const auto& [name, number] : *key_numbers_) names[number] = name;
  return names;
}

Word ColumnReader::number_of_key(std::string_view cell, std::size_t column) {
  std::string name = cell_text(cell);
  if (const auto found = key_numbers_->find(name); found != key_numbers_->end())
    return to_word(found->second);
  if (reads_again_) fail_in(path_, "the file changed while it was being read");
  const std::int64_t number = std::ssize(*key_numbers_);
  if (number > highest_of(type_)) {
    throw Refusal(rows_.place(cell),
                  fmt::format("column {} has more keys than the declared type, {}, can number",
                              label(column), type_),
                  {}, "declare a wider type, such as i32");
  }
  key_numbers_->emplace(std::move(name), number);
  return to_word(number);
}

Dims ColumnReader::shape_for(std::int64_t rows) const {
  // A lone row with no names is a list of values, as it is to numpy.loadtxt.
  if (rows == 1 && spec_.columns.empty() && schema_.names.back().empty()) return {columns()};
  return selection_.is_matrix ? Dims{rows, columns()} : Dims{rows};
}

std::vector<std::string> ColumnReader::labels() const {
  std::vector<std::string> names;
  names.reserve(selection_.columns.size());
  for (const std::size_t column : selection_.columns) names.push_back(schema_.names[column]);
  return names;
}

void ColumnReader::read_again(const Extent& extent, std::int64_t first, std::int64_t end,
                              void* into) {
  reads_again_ = true;
  std::int64_t at = 0;
  rows_.for_each_again(extent, (end + columns() - 1) / columns(), [&](const Row& row) {
    for (const std::size_t column : selection_.columns) {
      if (at >= first && at < end) store_word(into, type_, at - first, value_of(row, column));
      ++at;
    }
  });
}

std::string ColumnReader::label(std::size_t column) const {
  return schema_.names[column].empty() ? fmt::format("#{}", column + 1)
                                       : quote_briefly(schema_.names[column]);
}

// Where the names may be if the header lacks them: in the first row, or below a preamble that is
// too long for the sample.
std::vector<Advice> ColumnReader::other_headers() const {
  std::vector<Advice> advice;
  if (!columns_named_by(spec_.columns, schema_.names).empty()) return advice;
  if (std::ranges::all_of(schema_.names, &std::string::empty))
    advice.push_back({"if the first row is one", schema_.settings(1)});
  const std::string_view name = std::string_view(spec_.columns).substr(0, spec_.columns.find(','));
  if (name.empty() || name[0] == '#') return advice;
  const Piece piece = pieces_.first();
  const std::string_view start = piece.data.substr(0, longest_preamble);
  const auto is_boundary = [&](std::size_t at) {
    return at >= start.size() || std::string_view("\n\t,;|\" ").find(start[at]) != start.npos;
  };
  for (std::size_t at = start.find(name); at < start.size(); at = start.find(name, at + 1)) {
    if (!is_boundary(at - 1) || !is_boundary(at + name.size())) continue;
    const int line = place_of(span_in(piece.source, start.substr(at))).line;
    const std::string settings = fmt::format(":skip={}", line - 1);
    if (line > schema_.lines_above + 1)
      advice.push_back({fmt::format("if line {} is the header", line), settings});
    break;
  }
  return advice;
}

Selection ColumnReader::columns_of_numbers() const {
  Selection selection;
  std::vector<std::string> left_out;
  for (std::size_t column = 0; column < schema_.names.size(); ++column) {
    if (column >= schema_.kinds.size() || is_text(schema_.kinds[column])) {
      left_out.push_back(label(column));
    } else {
      selection.columns.push_back(column);
    }
  }
  // With no numbers at all, reading the first column gives the error that helps most.
  if (selection.columns.empty()) return {{0}};
  if (!left_out.empty()) {
    warn_about(options_, path_,
               fmt::format("columns of text are left out: {}", join(left_out, ", ")));
  }
  selection.is_matrix = selection.columns.size() > 1 || spec_.columns == "*";
  return selection;
}

// For a file whose first rows did not show the mark: the first number anywhere that does.
char ColumnReader::find_decimal_mark(std::string_view cell, std::size_t own_column) const {
  const char mark = cell[cell.find_first_of(".,")];
  const bool is_usual = mark == '.' && schema_.delimiter == ',';
  if (is_usual && schema_.kinds.size() > 1) return '.';
  std::int64_t rows_left = is_usual ? 1000 : INT64_MAX;
  char shown = 0;
  // No program writes the decimals "12.500" and "999" in one column.
  bool has_padded = false;
  bool has_bare = false;
  pieces_.each_row([&](const Row& row) {
    for (std::size_t column = 0; column < std::min(schema_.kinds.size(), row.cells.size());
         ++column) {
      const std::string_view other = row.cells[column];
      if (shown == 0 && !is_text(schema_.kinds[column])) shown = decimal_mark_of(other);
      if (column != own_column || other.empty() || !is_digit(other.back())) continue;
      const bool has_point = other.find('.') < other.size();
      has_bare = has_bare || (!has_point && other != "0");
      has_padded = has_padded || (has_point && other.ends_with('0'));
    }
    return shown == 0 && --rows_left > 0;
  });
  if (shown != 0) return shown;
  if (kind_of(cell) != CellKind::number) return '.';
  const std::string question = fmt::format("the {} in {} may mark decimals or thousands",
                                           mark == ',' ? "comma" : "point", quote_briefly(cell));
  const bool may_be_thousands = schema_.delimiter == ';' || (has_bare && has_padded);
  if (mark == ',' || (may_be_thousands && !is_float(type_))) {
    throw Refusal(rows_.place(cell), question, decimal_advice());
  }
  if (may_be_thousands) {
    warn_about(options_, path_,
               fmt::format("{}; it is read as a decimal. To choose, add :decimal=point or "
                           ":decimal=comma to the file's name",
                           question));
  }
  return '.';
}

Word ColumnReader::value_of(const Row& row, std::size_t column) {
  const std::string_view cell =
      column < row.cells.size() ? row.cells[column] : row.text.substr(row.text.size());
  if (key_numbers_) return number_of_key(cell, column);
  if (decimals_[column] == 0 && cell.find_first_of(".,") < cell.size()) {
    std::ranges::replace(decimals_, '\0', find_decimal_mark(cell, column));
  }
  const char decimal = decimals_[column] == ',' ? ',' : '.';
  std::optional<Word> value = decimal == '.' ? parse_number(cell, type_) : std::nullopt;
  std::string_view number = cell;
  std::optional<std::string> plain;
  if (!value) {
    plain = plain_number(without_blanks(cell.substr(0, cell.find(" #"))), decimal);
    if (!plain) return value_of_text(row, cell, column);
    number = *plain;
    value = parse_number(number, type_);
  }
  if (!value) {
    throw Refusal(rows_.place(cell),
                  fmt::format("{} in column {} does not fit the declared type, {}",
                              quote_briefly(cell), label(column), type_),
                  {}, "declare a type that holds it, such as f64");
  }
  const Rounding rounding =
      options_.rounds_unasked()
          ? rounding_to_f32(from_word<double>(parse_number(number, Type::f64).value_or(0)))
          : Rounding::none;
  rounding_ = std::max(rounding_, rounding);
  if (is_digit(number.back()) && is_infinite(*value, type_)) {
    rows_.note(cell, fmt::format("a value too large for {} is read as infinite", type_));
  } else if (is_rounded_integer(number, *value, type_)) {
    rows_.note(cell, fmt::format("a whole number is rounded, as {} cannot hold it", type_));
  } else if (rounding == Rounding::written && !options_.is_table) {
    rows_.note(cell, "a large number is rounded, as text is read as f32 unless a type is given");
  }
  return *value;
}

Word ColumnReader::value_of_text(const Row& row, std::string_view cell, std::size_t column) {
  const CellKind kind = kind_of(cell);
  if (kind == CellKind::number) {
    throw Refusal(rows_.place(cell),
                  fmt::format("{} is not a number where the decimal mark is a {}",
                              quote_briefly(cell), decimals_[column] == ',' ? "comma" : "point"),
                  decimal_advice(), "write all numbers alike");
  }
  if (is_text(kind)) {
    std::vector<Advice> advice = rows_.advice_to_leave_out(row);
    if (is_integer(type_) && kind != CellKind::number_like && !spec_.columns.empty() &&
        (options_.is_key || (column < schema_.kinds.size() && is_text(schema_.kinds[column])))) {
      advice.push_back({"if its cells are the names of groups", ":key=yes"});
    }
    for (const auto& [mark, name] : {std::pair(',', "comma"),
                                     {';', "semicolon"},
                                     {'\t', "tab"},
                                     {'|', "bar"},
                                     {' ', "space"}}) {
      if (schema_.kinds.size() > 1 || cell.find(mark) > cell.size()) continue;
      advice.push_back(
          {fmt::format("if a {} separates the cells", name), fmt::format(":delimiter={}", name)});
    }
    throw Refusal(
        rows_.place(cell),
        fmt::format("{} in column {} is not a number", quote_briefly(cell), label(column)), advice,
        kind == CellKind::number_like && cell[0] != '#'
            ? "write plain numbers such as -1.5, with no unit, currency, per cent sign "
              "or brackets"
            : "");
  }
  if (!is_float(type_)) {
    throw Refusal(rows_.place(cell),
                  fmt::format("column {} has an empty cell, and {} has no NaN to stand for it",
                              label(column), type_),
                  {}, "fill the cell, or declare the type as f32 or f64");
  }
  rows_.note(cell, "an empty cell is read as NaN");
  return convert(to_word(std::nan("")), Type::f64, type_);
}

}  // namespace perch::csv
