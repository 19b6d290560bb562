#include "cli/print/result_text.h"

#include <vector>

#include "core/base/text.h"
#include "core/base/types.h"
#include "io/arrays/element_text.h"
#include "planner/explain/json.h"

namespace perch::cli {
namespace {

constexpr std::int64_t most_shown_whole = 1024;
constexpr std::int64_t shown_at_each_end = 3;
constexpr std::size_t result_line_width = 100;

class ArrayPrinter {
 public:
  enum class Style { text, json };

  ArrayPrinter(std::string& text, const Array& array, Style style)
      : text_(text), array_(array.to_host()), json_(style == Style::json) {}

  void print() { print_axis(0, 0); }

 private:
  void print_element(std::int64_t index) {
    std::string number;
    append_element(number, array_.view(), index);
    if (array_.type() == Type::boolean) {
      text_ += number == "0" ? "false" : "true";
    } else if (json_ && number.find('n') < number.size()) {
      text_ += number == "nan" ? "\"NaN\"" : number == "inf" ? "\"Infinity\"" : "\"-Infinity\"";
    } else {
      text_ += number;
      if (is_float(array_.type()) && number.find_first_of(".en") > number.size()) text_ += ".0";
    }
  }

  void separate(std::size_t axis) {
    constexpr std::size_t longest_number = 24;
    text_ += ',';
    if (json_ || (axis + 1 == array_.shape().size() &&
                  text_.size() - (text_.rfind('\n') + 1) + longest_number < result_line_width)) {
      text_ += ' ';
    } else {
      text_ += cat("\n", std::string(axis + 3, ' '));
    }
  }

  void print_axis(std::size_t axis, std::int64_t outer) {
    if (axis == array_.shape().size()) return print_element(outer);
    const std::int64_t extent = array_.size() == 0 ? 0 : array_.shape()[axis];
    const bool abridged =
        !json_ && array_.size() > most_shown_whole && extent > 2 * shown_at_each_end;
    text_ += '[';
    for (std::int64_t at = 0; at < extent; ++at) {
      if (at > 0) separate(axis);
      if (abridged && at == shown_at_each_end) {
        text_ += "...";
        at = extent - shown_at_each_end - 1;
      } else {
        print_axis(axis + 1, outer * extent + at);
      }
    }
    text_ += ']';
  }

  std::string& text_;
  Array array_;
  bool json_;
};

}  // namespace

std::string results_text(std::span<const Results::Entry> results) {
  constexpr std::int64_t most_beside_name = 16;
  std::string text;
  for (const auto& [name, array] : results) {
    const bool brief = array.shape().size() < 2 && array.size() <= most_beside_name;
    text += brief ? cat(name, " = ") : cat(name, " = ", array.type(), " ", array.shape(), "\n  ");
    ArrayPrinter(text, array, ArrayPrinter::Style::text).print();
    text += '\n';
  }
  return text;
}

std::string results_json(std::span<const Results::Entry> results) {
  std::string text = "{";
  for (const Results::Entry& result : results) {
    text += cat(&result == results.data() ? "" : ",\n ", Json(result.name).text(), ": ");
    ArrayPrinter(text, result.array, ArrayPrinter::Style::json).print();
  }
  return text + "}\n";
}

}  // namespace perch::cli
