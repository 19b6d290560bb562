#include "cli/print/result_text.h"

#include <charconv>
#include <cmath>

#include "core/base/json.h"
#include "core/base/text.h"
#include "core/base/types/element_text.h"
#include "core/base/types/types.h"

namespace perch::cli {
namespace {

constexpr std::int64_t most_shown_whole = 1024;
constexpr std::int64_t shown_at_each_end = 3;
constexpr std::size_t result_line_width = 100;

// An array with no elements is one empty list, whatever its shape.
std::int64_t shown_extent(const View& array, std::size_t axis) {
  return array.size() == 0 ? 0 : array.shape[axis];
}

void append_shown_element(std::string& text, const View& array, std::int64_t index) {
  std::string number;
  append_element(number, array, index);
  if (array.type == Type::boolean) number = number == "0" ? "false" : "true";
  if (is_float(array.type) && number.find_first_of(".en") > number.size()) number += ".0";
  text += number;
}

void append_separator(std::string& text, const View& array, std::size_t axis) {
  constexpr std::size_t longest_number = 24;
  text += ',';
  const std::size_t column = text.size() - (text.rfind('\n') + 1);
  const bool fits = axis + 1 == array.shape.size() && column + longest_number < result_line_width;
  text += fits ? " " : "\n" + std::string(axis + 3, ' ');
}

void append_axis(std::string& text, const View& array, std::size_t axis, std::int64_t outer) {
  if (axis == array.shape.size()) return append_shown_element(text, array, outer);
  const std::int64_t extent = shown_extent(array, axis);
  const bool abridged = array.size() > most_shown_whole && extent > 2 * shown_at_each_end;
  text += '[';
  for (std::int64_t at = 0; at < extent; ++at) {
    if (at > 0) append_separator(text, array, axis);
    if (abridged && at == shown_at_each_end) {
      text += "...";
      at = extent - shown_at_each_end - 1;
    } else {
      append_axis(text, array, axis + 1, outer * extent + at);
    }
  }
  text += ']';
}

Json element_json(const View& array, std::int64_t index) {
  const Word word = load_word(array.data, array.type, index);
  if (array.type == Type::boolean) return word != 0;
  if (array.type == Type::u64) return from_word<std::uint64_t>(word);
  if (!is_float(array.type)) return from_word<std::int64_t>(convert(word, array.type, Type::i64));
  // By way of its own shortest digits, so that an f32 is 0.1 and not 0.10000000149011612.
  std::string digits;
  append_element(digits, array, index);
  double value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (std::isfinite(value)) return value;
  return std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
}

Json axis_json(const View& array, std::size_t axis, std::int64_t outer) {
  if (axis == array.shape.size()) return element_json(array, outer);
  const std::int64_t extent = shown_extent(array, axis);
  Json list = Json::array();
  for (std::int64_t at = 0; at < extent; ++at) {
    list.push(axis_json(array, axis + 1, outer * extent + at));
  }
  return list;
}

Json results_object(const Results& results) {
  Json object = Json::object();
  for (const auto& [name, array] : results) object.set(name, axis_json(array.view(), 0, 0));
  return object;
}

}  // namespace

std::string results_text(const Results& results) {
  constexpr std::int64_t most_beside_name = 16;
  std::string text;
  for (const auto& [name, array] : results) {
    text += name + " = ";
    if (array.shape().size() > 1 || array.size() > most_beside_name) {
      text += fmt::format("{} {}\n  ", array.type(), array.shape());
    }
    append_axis(text, array.view(), 0, 0);
    text += '\n';
  }
  return text;
}

std::string results_json(const Results& results) { return results_object(results).text() + '\n'; }

std::string batch_item_json(const std::string& file, const Results& results) {
  return Json::object().set("file", file).set("results", results_object(results)).text() + '\n';
}

}  // namespace perch::cli
