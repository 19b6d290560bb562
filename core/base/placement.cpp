#include "core/base/placement.h"

#include <algorithm>
#include <vector>

#include "core/base/source.h"
#include "core/base/text.h"

namespace perch {
namespace {

constexpr std::string_view placement_names[] = {"host",     "literal", "args",
                                                "constant", "shared",  "global"};
constexpr std::string_view changes_names[] = {"never", "rarely", "often"};

std::ptrdiff_t position_of(std::string_view name, std::span<const std::string_view> names,
                           std::string_view what) {
  const auto found = std::find(names.begin(), names.end(), lower_case(name));
  if (found == names.end()) {
    fail(fmt::format("{} is not {}", quote(name), what),
         suggest(name, std::vector<std::string>(names.begin(), names.end())));
  }
  return found - names.begin();
}

}  // namespace

std::string_view name_of(Placement placement) {
  return placement_names[static_cast<std::size_t>(placement)];
}

std::string_view name_of(Changes changes) {
  return changes_names[static_cast<std::size_t>(changes)];
}

Placement parse_placement(std::string_view name) {
  return static_cast<Placement>(position_of(name, placement_names, "a placement"));
}

Changes parse_changes(std::string_view name) {
  return static_cast<Changes>(position_of(name, changes_names, "a rate of change"));
}

}  // namespace perch
