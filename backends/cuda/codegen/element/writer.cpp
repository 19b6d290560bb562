#include "backends/cuda/codegen/element/writer.h"

#include <algorithm>

namespace perch::cuda {

void Writer::add_line(std::string_view line) {
  if (!line.empty()) text_.append(2 * depth_, ' ').append(line);
  text_ += '\n';
}

void Writer::add_lines(std::string_view lines) {
  const std::size_t margin = lines.find_first_not_of(' ', 1) - 1;
  while (!lines.empty()) {
    lines.remove_prefix(1);
    const std::string_view line = lines.substr(0, lines.find('\n'));
    add_line(line.substr(std::min(margin, line.size())));
    lines.remove_prefix(line.size());
  }
}

void Writer::close(std::string_view after) {
  --depth_;
  line("}}{}", after);
  if (depth_ == 0) text_ += '\n';
}

std::string times(std::int64_t factor) { return factor == 1 ? "" : fmt::format(" * {}", factor); }

std::string plus(std::int64_t term) { return term == 0 ? "" : fmt::format(" + {}", term); }

}  // namespace perch::cuda
