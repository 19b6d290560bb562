#pragma once
#include <string_view>

#include "runtime/files/input_files.h"

namespace perch::files {

// In the name of a batch's other files, it stands for the stem of the file that the pattern
// matched.
inline constexpr std::string_view name_mark = "{name}";

// Whether the input's path has *, ? or [, and is not the name of a file.
[[nodiscard]] bool is_pattern(const InputSource& source);

}  // namespace perch::files
