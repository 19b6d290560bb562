#pragma once
#include <string>
#include <string_view>
#include <utility>

#include "core/base/text.h"

namespace perch::cuda {

// Builds indented source text from fmt's format strings, in which a brace is written twice.
class Writer {
 public:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    add_line(fmt::format(format, std::forward<Args>(args)...));
  }
  // Several lines, as a raw string that starts with a line break. They keep their indentation
  // relative to the first.
  template <class... Args>
  void lines(fmt::format_string<Args...> format, Args&&... args) {
    add_lines(fmt::format(format, std::forward<Args>(args)...));
  }
  // A line that opens a brace.
  template <class... Args>
  void open(fmt::format_string<Args...> format, Args&&... args) {
    add_line(fmt::format(format, std::forward<Args>(args)...) + " {");
    ++depth_;
  }
  void close(std::string_view after = "");

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void add_line(std::string_view line);
  void add_lines(std::string_view lines);

  std::string text_;
  std::size_t depth_ = 0;
};

// " * 3", or nothing for a factor of one.
[[nodiscard]] std::string times(std::int64_t factor);
// " + 2", or nothing for zero.
[[nodiscard]] std::string plus(std::int64_t term);

}  // namespace perch::cuda
