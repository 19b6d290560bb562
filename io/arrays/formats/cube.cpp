#include "io/arrays/formats/cube.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/base/types/element_text.h"
#include "io/file/encoding.h"
#include "io/file/file_error.h"
#include "io/file/number_syntax.h"
#include "io/file/text_file.h"

namespace perch {
namespace {

// The lower bounds of red, green and blue, then the upper ones.
using CubeDomain = std::array<double, 6>;
constexpr CubeDomain unit_domain = {0, 0, 0, 1, 1, 1};

// A file lists a 3-D table with red varying fastest, and the array with blue. The map is its own
// inverse.
std::int64_t mirrored_node(std::int64_t node, std::int64_t side) {
  return (node % side * side + node / side % side) * side + node / side / side;
}

Array rows_of(const double* values, std::int64_t rows, Type type = Type::f32) {
  Array array(type, {rows, 3});
  void* const entries = array.view().data;
  for (std::int64_t at = 0; at < 3 * rows; ++at)
    store_word(entries, type, at, convert(to_word(values[at]), Type::f64, type));
  return array;
}

class CubeParser {
 public:
  CubeParser(InputFile& file, const ReadOptions& options, const std::string& encoding)
      : source_(read_text_file(file, encoding)),
        options_(options),
        type_(options.type == Type::f64 ? Type::f64 : Type::f32) {}

  // Of the start of a file, whose last line may be cut.
  void check_start() {
    parse_lines(std::string_view(source_->text).substr(0, source_->text.rfind('\n') + 1));
  }

  TableData parse() {
    parse_lines(source_->text);
    if (announced_rows() == 0) {
      fail_in(source_->name,
              "the file has no LUT_1D_SIZE or LUT_3D_SIZE, so it is not a colour table");
    }
    if (rows() != announced_rows()) {
      fail_in(source_->name,
              fmt::format("the file is cut short: its size calls for {} rows, but it has {}",
                          announced_rows(), rows()));
    }
    TableData table = assemble();
    table.rounding = rounding_;
    return table;
  }

 private:
  [[nodiscard]] std::int64_t rows() const { return std::ssize(values_) / 3; }
  [[nodiscard]] std::int64_t announced_rows() const { return curve_size_ + side_ * side_ * side_; }

  void parse_lines(std::string_view rest) {
    while (!rest.empty()) {
      const std::size_t end = std::min(rest.find('\n'), rest.size());
      line_ = rest.substr(0, end);
      line_ = unread_ = without_blanks(line_.substr(0, line_.find('#')));
      rest.remove_prefix(std::min(end + 1, rest.size()));
      if (!line_.empty()) parse_line();
    }
  }

  std::string_view next_word() {
    const std::string_view word = unread_.substr(0, unread_.find_first_of(" \t"));
    unread_ = without_blanks(unread_.substr(word.size()));
    return word;
  }

  // The rest of the line, which must be `count` numbers, rounded to `type`.
  std::array<double, 3> numbers(int count, Type type = Type::f32) {
    std::array<double, 3> result{};
    int found = 0;
    for (; found < count && !unread_.empty(); ++found) {
      const std::string_view word = next_word();
      const std::optional<Word> number = parse_number(word, type);
      result[found] = number ? from_word<double>(convert(*number, type, Type::f64)) : NAN;
      if (!std::isfinite(result[found])) {
        fail(span_in(source_, word), fmt::format("{} is not a finite number", quote_briefly(word)));
      }
      if (rounding_ == Rounding::none && options_.rounds_unasked())
        rounding_ = rounding_to_f32(from_word<double>(parse_number(word, Type::f64).value_or(0)));
    }
    if (found < count || !unread_.empty()) {
      fail(span_in(source_, line_),
           fmt::format("this line must hold {}{}", count, count == 1 ? " number" : " numbers"));
    }
    return result;
  }

  void parse_size(std::int64_t& size, std::int64_t limit) {
    const double given = numbers(1)[0];
    if (size != 0) fail(span_in(source_, line_), "the table's size is given twice");
    if (given < 2 || given > static_cast<double>(limit) || given != std::floor(given)) {
      fail(span_in(source_, line_),
           fmt::format("the size must be a whole number from 2 to {}", limit));
    }
    size = static_cast<std::int64_t>(given);
  }

  CubeDomain parse_range() {
    const auto [low, high, unused] = numbers(2);
    return {low, low, low, high, high, high};
  }

  void parse_line() {
    if (is_letter(line_[0]) && !parse_number(line_.substr(0, 3), Type::f32)) return parse_keyword();
    if (rows() == announced_rows()) {
      fail(span_in(source_, line_),
           rows() == 0
               ? "LUT_1D_SIZE or LUT_3D_SIZE must come before the first row"
               : fmt::format("this row is past the {} that the table's size calls for", rows()));
    }
    for (const double value : numbers(3, type_)) values_.push_back(value);
  }

  void parse_keyword() {
    const std::string_view word = next_word();
    const std::string keyword = lower_case(word);
    if (keyword.find("\u00A0") < keyword.size()) {
      fail(span_in(source_, word), "this line has a no-break space where an ordinary one belongs");
    }
    if (keyword == "lut_1d_size") {
      parse_size(curve_size_, limits::cube_curve_entries);
    } else if (keyword == "lut_3d_size") {
      parse_size(side_, limits::cube_side);
    } else if (keyword == "domain_min" || keyword == "domain_max") {
      if (!domain_) domain_ = unit_domain;
      std::copy_n(numbers(3).begin(), 3, domain_->begin() + (keyword == "domain_min" ? 0 : 3));
    } else if (keyword == "lut_1d_input_range") {
      curve_range_ = parse_range();
    } else if (keyword == "lut_3d_input_range") {
      cube_range_ = parse_range();
    } else if (keyword == "lut_in_video_range" || keyword == "lut_out_video_range") {
      warn_about(options_, source_->name,
                 fmt::format("{} is ignored: values are looked up as they are", word));
    } else if (keyword != "title" && keyword != "bmd_title") {
      const std::string known[] = {
          "TITLE",      "LUT_1D_SIZE",        "LUT_3D_SIZE",       "DOMAIN_MIN",
          "DOMAIN_MAX", "LUT_1D_INPUT_RANGE", "LUT_3D_INPUT_RANGE"};
      fail(span_in(source_, word),
           fmt::format("{} is not a keyword of .cube files", quote_briefly(word)),
           suggest(word, known));
    }
  }

  [[nodiscard]] Array checked_domain(const CubeDomain& domain) const {
    for (int channel = 0; channel < 3; ++channel) {
      if (domain[channel] >= domain[channel + 3]) {
        fail_in(source_->name, fmt::format("the domain from {} to {} is empty", domain[channel],
                                           domain[channel + 3]));
      }
    }
    return rows_of(domain.data(), 2);
  }

  [[nodiscard]] Array cube_values() const {
    Array cube(type_, {side_, side_, side_, 3});
    void* const entries = cube.view().data;
    for (std::int64_t at = 0; at < 3 * side_ * side_ * side_; ++at) {
      store_word(entries, type_, 3 * mirrored_node(at / 3, side_) + at % 3,
                 convert(to_word(values_[3 * curve_size_ + at]), Type::f64, type_));
    }
    return cube;
  }

  [[nodiscard]] TableData assemble() const {
    const CubeDomain first_domain = domain_.value_or(unit_domain);
    if (curve_size_ > 0 && side_ > 0) {
      return {cube_values(),
              {{"domain", checked_domain(cube_range_.value_or(unit_domain))},
               {"shaper", rows_of(values_.data(), curve_size_)},
               {"shaper_domain", checked_domain(curve_range_.value_or(first_domain))}}};
    }
    // Some writers give a lone table's range with the other table's keyword.
    const auto& own = side_ > 0 ? cube_range_ : curve_range_;
    const auto& other = side_ > 0 ? curve_range_ : cube_range_;
    if (own && domain_ && *own != *domain_) {
      fail_in(source_->name, "the table's input range differs from its DOMAIN_MIN and DOMAIN_MAX");
    }
    return {
        side_ > 0 ? cube_values() : rows_of(values_.data(), curve_size_, type_),
        {{"domain", checked_domain(own.value_or(domain_.value_or(other.value_or(unit_domain))))}}};
  }

  std::shared_ptr<const SourceFile> source_;
  const ReadOptions& options_;
  Type type_;  // of the entries
  Rounding rounding_ = Rounding::none;
  std::string_view line_;
  std::string_view unread_;  // of `line_`
  std::int64_t curve_size_ = 0;
  std::int64_t side_ = 0;
  std::optional<CubeDomain> domain_;
  std::optional<CubeDomain> curve_range_;
  std::optional<CubeDomain> cube_range_;
  std::vector<double> values_;
};

}  // namespace

TableData read_cube(InputFile& file, const ReadOptions& options, const std::string& encoding) {
  // A size past the limit is refused before the rows that it calls for are read.
  const std::string_view bytes = file.peek(1U << 14U);
  InputFile start(file.path(),
                  encoding.empty() ? std::string(bytes) : to_utf8_replacing(bytes, encoding, 1));
  CubeParser(start, {}, {}).check_start();
  return CubeParser(file, options, encoding).parse();
}

void check_cube_array(const std::string& path, const std::string& name, const Array& array) {
  const Dims& shape = array.shape();
  const std::int64_t size = shape.empty() ? 0 : shape[0];
  if (size < 2 || !((shape == Dims{size, 3} && size <= limits::cube_curve_entries) ||
                    (shape == Dims{size, size, size, 3} && size <= limits::cube_side))) {
    fail_in(path,
            fmt::format("{} has the shape {}, which a .cube file cannot hold", quote(name), shape),
            fmt::format("a colour table is (n, 3), or (n, n, n, 3) with n from 2 to {}.",
                        limits::cube_side));
  }
  for (const float value : array.to_vector<float>()) {
    if (!std::isfinite(value)) {
      fail_in(path, fmt::format("{} holds {}, which a .cube file cannot", quote(name), value));
    }
  }
}

void write_cube(OutputFile& file, const Array& array) {
  const bool is_curve = array.shape().size() == 2;
  const std::int64_t size = array.shape()[0];
  std::string text = fmt::format("{}{}\n", is_curve ? "LUT_1D_SIZE " : "LUT_3D_SIZE ", size);
  for (std::int64_t row = 0; row < array.size() / 3; ++row) {
    for (int channel = 0; channel < 3; ++channel) {
      append_element(text, array.view(), 3 * (is_curve ? row : mirrored_node(row, size)) + channel);
      text += channel < 2 ? ' ' : '\n';
    }
  }
  file.write(text);
}

}  // namespace perch
