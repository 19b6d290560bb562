#pragma once
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/base/source.h"

namespace perch {

// "file:line:column: message", or the message alone for a span that is in no file.
[[nodiscard]] std::string warning_at(const Span& span, std::string_view message);

// Collects warnings with their places. An op's body may be built many times, and warns once.
class Warnings {
 public:
  void add(const Span& span, std::string message);
  [[nodiscard]] const std::vector<std::string>& texts() const { return texts_; }

 private:
  std::set<std::tuple<const SourceFile*, std::size_t, std::string>> seen_;
  std::vector<std::string> texts_;
};

}  // namespace perch
