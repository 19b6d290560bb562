#include "io/file/file_pattern.h"

#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

namespace perch {
namespace {

bool path_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

// Removes and returns the digits at the start of `text`, less leading zeros.
std::string_view take_digits(std::string_view& text) {
  std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return digits;
}

bool starts_with_digit(std::string_view text) { return text[0] >= '0' && text[0] <= '9'; }

}  // namespace

std::vector<std::string> files_matching(const std::string& pattern) {
  std::size_t literal = 0;
  for (std::size_t end = 0; (end = pattern.find('/', end)) != std::string::npos;) {
    if (path_exists(pattern.substr(0, ++end))) literal = end;
  }
  std::string escaped;
  for (const char letter : pattern.substr(0, literal)) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  escaped += pattern.substr(literal);
  glob_t found{};
  ::glob(escaped.c_str(), GLOB_MARK | GLOB_NOSORT, nullptr, &found);
  std::vector<std::string> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  std::erase_if(files, [](const std::string& file) { return file.ends_with('/'); });
  std::sort(files.begin(), files.end());
  return files;
}

bool precedes_naturally(std::string_view first, std::string_view second) {
  std::string_view a = first;
  std::string_view b = second;
  while (!a.empty() && !b.empty()) {
    if (starts_with_digit(a) && starts_with_digit(b)) {
      const std::string_view m = take_digits(a);
      const std::string_view n = take_digits(b);
      if (m != n) return std::tuple(m.size(), m) < std::tuple(n.size(), n);
    } else if (a[0] != b[0]) {
      return a < b;
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() != b.empty() ? a.empty() : first < second;
}

std::vector<std::string> frame_files(const std::string& pattern) {
  const std::string folder = pattern.ends_with('/') ? pattern : pattern + "/";
  const bool is_folder = !pattern.empty() && path_exists(folder);
  if (!is_folder && path_exists(pattern)) return {pattern};
  std::vector<std::string> files = files_matching(is_folder ? folder + "*" : pattern);
  // Windows hides these, as a dot does elsewhere.
  std::erase_if(files, [&](const std::string& file) {
    return is_folder && (file.ends_with("/Thumbs.db") || file.ends_with("/desktop.ini"));
  });
  std::sort(files.begin(), files.end(), precedes_naturally);
  return files;
}

}  // namespace perch
