#pragma once
#include <string_view>

namespace perch::cli {

// Results go to standard output. Throws if that cannot be written.
void print(std::string_view text);

// Everything else goes to standard error.
void print_aside(std::string_view text) noexcept;
void print_warning(std::string_view message);

}  // namespace perch::cli
