#pragma once
#include <string>
#include <string_view>

namespace perch::cuda {

// The path of a file called `name`, or empty. It looks in each of the colon-separated `folders`
// of each CUDA Toolkit that it knows of, and then in the list of the environment's `variable`.
[[nodiscard]] std::string find_in_toolkit(std::string_view name, std::string_view folders,
                                          const char* variable);

// Differs between versions of a file, and costs only a look at the directory.
[[nodiscard]] std::string file_identity(const std::string& path);

}  // namespace perch::cuda
