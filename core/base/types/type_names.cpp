#include "core/base/types/type_names.h"

#include <algorithm>
#include <vector>

#include "core/base/text.h"
#include "core/base/types/types.h"

namespace perch {
namespace {

std::string_view ambiguity_of(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> ambiguous[] = {
      {"float", "it has 32 bits in C and 64 in NumPy. Write f32 or f64."},
      {"real", "its width depends on the language. Write f32 or f64."},
      {"int", "it has 32 bits in C and 64 in NumPy. Write i32 or i64."},
      {"integer", "its width depends on the language. Write i32 or i64."},
      {"uint", "it has 32 bits in C and 64 in NumPy. Write u32 or u64."},
      {"long", "its width depends on the system. Write i32 or i64."},
      {"ulong", "its width depends on the system. Write u32 or u64."},
      {"byte", "it has a sign in NumPy, and none in C++. Write i8 or u8."},
      {"char", "its sign depends on the system. Write i8 or u8."}};
  const std::string lower = lower_case(name);
  for (const auto& [word, why] : ambiguous) {
    if (lower == word) return why;
  }
  return {};
}

// As in "f4", or "<u2" in a .npy header.
bool counts_bytes(std::string_view name) {
  if (name.find_first_of("<>|=") == 0) name.remove_prefix(1);
  return name.size() == 2 && name.find_first_of("iuf") == 0 && name.find_last_of("1248") == 1 &&
         name != "f1";
}

}  // namespace

std::string_view name_of(Type type) noexcept { return info_of(type).name; }

std::optional<Type> parse_type(std::string_view name) {
  if (name.empty()) return std::nullopt;
  const std::string lower = lower_case(name);
  for (const TypeInfo& row : type_table) {
    if (lower == row.name || lower == row.numpy_name ||
        std::ranges::count(row.aliases, lower) > 0) {
      return row.type;
    }
  }
  return std::nullopt;
}

bool is_ambiguous_type(std::string_view name) { return !ambiguity_of(name).empty(); }

std::string type_help(std::string_view name) {
  if (is_ambiguous_type(name))
    return fmt::format("{} is ambiguous: {}", quote(name), ambiguity_of(name));
  if (counts_bytes(name)) {
    return fmt::format("Perch counts bits, not bytes. Write {}{}.", name[name.size() - 2],
                       8 * (name.back() - '0'));
  }
  std::vector<std::string> names;
  for (const TypeInfo& row : type_table) names.emplace_back(row.name);
  return suggest(name, names);
}

}  // namespace perch
