#pragma once
#include <string>
#include <string_view>

namespace perch {

// Whether languages differ on what type `name` is, as they do for "float" and "long".
[[nodiscard]] bool is_ambiguous_type(std::string_view name);

// What to write instead of a name that `parse_type` refuses.
[[nodiscard]] std::string type_help(std::string_view name);

}  // namespace perch
