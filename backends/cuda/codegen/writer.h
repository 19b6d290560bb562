#pragma once
#include <string>

#include "core/base/text.h"

namespace perch::cuda {

// Builds indented source text.
class Writer {
 public:
  template <class... Parts>
  void line(const Parts&... parts) {
    text_ += cat(std::string(2 * depth_, ' '), parts..., "\n");
  }
  // A line that opens a brace.
  template <class... Parts>
  void open(const Parts&... parts) {
    line(parts..., " {");
    ++depth_;
  }
  void close(std::string_view after = "") {
    --depth_;
    line("}", after);
    if (depth_ == 0) text_ += '\n';
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::size_t depth_ = 0;
};

}  // namespace perch::cuda
