#include "cli/flag_values.h"

#include <algorithm>

#include "core/base/source.h"
#include "core/base/text.h"
#include "io/file/number_syntax.h"
#include "io/file/text_file.h"

namespace perch::cli {
namespace {

std::vector<std::string_view> split_at_any(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    parts.push_back(without_blanks(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

}  // namespace

Assignment parse_assignment(std::string_view flag, const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) {
    fail(cat(flag, " ", quote(text), " lacks a name and \"=\""), cat("write ", flag, " NAME=..."));
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

std::map<std::string, std::string> parse_assignments(std::string_view flag,
                                                     std::span<const std::string> texts) {
  std::map<std::string, std::string> values;
  for (const std::string& text : texts) {
    const Assignment assignment = parse_assignment(flag, text);
    if (!values.emplace(assignment.name, assignment.value).second) {
      fail(cat(flag, " gives ", quote(assignment.name), " twice"));
    }
  }
  return values;
}

std::vector<std::string> split_lists(std::span<const std::string> lists) {
  std::vector<std::string> items;
  for (const std::string& list : lists) {
    for (const std::string_view item : split_at_any(list, ",")) items.emplace_back(item);
  }
  return items;
}

Dims parse_shape(std::string_view text) {
  Dims shape;
  if (text.empty()) return shape;
  for (const std::string_view part : split_at_any(text, "xX,")) {
    const std::optional<Word> extent = parse_number(part, Type::i64);
    if (!extent || from_word<std::int64_t>(*extent) < 0) {
      fail(cat(quote(text), " is not a shape"), "write its extents as in 1000 or 1080x1920x3.");
    }
    shape.push_back(from_word<std::int64_t>(*extent));
  }
  return shape;
}

}  // namespace perch::cli
