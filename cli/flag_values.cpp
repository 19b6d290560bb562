#include "cli/flag_values.h"

#include "core/base/source.h"
#include "core/base/text.h"
#include "runtime/inspect/settings.h"

namespace perch::cli {

Assignment parse_assignment(std::string_view flag, const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) {
    fail(fmt::format("{} {} lacks a name and \"=\"", flag, quote(text)),
         fmt::format("write {} NAME=...", flag));
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

std::map<std::string, std::string> parse_assignments(std::string_view flag,
                                                     std::span<const std::string> texts) {
  std::map<std::string, std::string> values;
  for (const std::string& text : texts) {
    const Assignment assignment = parse_assignment(flag, text);
    if (!values.emplace(assignment.name, assignment.value).second) {
      fail(fmt::format("{} gives {} twice", flag, quote(assignment.name)));
    }
  }
  return values;
}

std::vector<std::string> split_lists(std::span<const std::string> lists) {
  std::vector<std::string> items;
  for (const std::string& list : lists) {
    for (const std::string& item : split_list(list)) items.push_back(item);
  }
  return items;
}

std::map<std::string, Dims> parse_shapes(std::span<const std::string> texts) {
  std::map<std::string, Dims> shapes;
  for (const auto& [name, shape] : parse_assignments("--shape", texts)) {
    shapes[name] = parse_shape(shape);
  }
  return shapes;
}

std::string split_axis(const std::string& split) { return split == "none" ? "" : split; }

}  // namespace perch::cli
