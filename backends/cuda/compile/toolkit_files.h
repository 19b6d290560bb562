#pragma once
#include <string>
#include <string_view>
#include <vector>

namespace perch::cuda {

// The path of a file called `name` in one of the colon-separated `folders`, or empty.
[[nodiscard]] std::string find_in_folders(std::string_view name, std::string_view folders);

// The path of one of the toolkit's programs, or empty.
[[nodiscard]] std::string find_program(std::string_view name);

// Where the compiler's libraries of CUDA `major` may be, the best first. Each place is one
// installation, as colon-separated folders.
[[nodiscard]] std::vector<std::string> library_places(int major);

// Names the colon-separated folders of Python packages, where NVIDIA's wheels may be. Until then
// they are those of PERCH_SITE_PACKAGES.
void set_site_packages(std::string folders);

// Differs between versions of a file, and costs only a look at the directory.
[[nodiscard]] std::string file_identity(const std::string& path);

}  // namespace perch::cuda
