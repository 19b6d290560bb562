#pragma once
#include <string>

namespace perch {

// The JSON Schema of pipeline files and of the files that they include. It admits every file that
// the reader does, and cannot see into expressions.
[[nodiscard]] std::string pipeline_schema();

}  // namespace perch
