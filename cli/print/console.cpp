#include "cli/print/console.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "core/base/source.h"
#include "core/base/text.h"

namespace perch::cli {

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) < text.size() || std::fflush(stdout) != 0) {
    fail_machine("cannot write to standard output: " + std::generic_category().message(errno));
  }
}

void print_aside(std::string_view text) noexcept {
  std::fwrite(text.data(), 1, text.size(), stderr);
}

void print_warning(std::string_view message) { print_aside(fmt::format("warning: {}\n", message)); }

}  // namespace perch::cli
