#pragma once
#include <string>
#include <string_view>

namespace perch::cuda {

// The definitions from prelude/ that `code` needs, and no others.
[[nodiscard]] std::string prelude_for(std::string_view code);

}  // namespace perch::cuda
