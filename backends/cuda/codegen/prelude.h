#pragma once
#include <string>
#include <string_view>

namespace perch::cuda {

// The definitions from prelude/ that `code` needs, and no others. `more` is one further file of
// the same form.
[[nodiscard]] std::string prelude_for(std::string_view code, std::string_view more = "");

}  // namespace perch::cuda
