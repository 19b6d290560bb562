#include "planner/explain/wording.h"

#include <cmath>

#include "core/base/text.h"

namespace perch::explain {

std::string_view name_of(Pattern pattern) {
  constexpr std::string_view names[] = {"uniform", "swept", "warp-uniform", "sequential",
                                        "divergent"};
  return names[static_cast<std::size_t>(pattern)];
}

std::string_view name_of(Kernel::Form form) {
  constexpr std::string_view names[] = {"flat", "rows", "columns"};
  return names[static_cast<std::size_t>(form)];
}

std::string_view name_of(Algorithm::Kind kind) {
  constexpr std::string_view names[] = {"scan", "sort", "compress"};
  return names[static_cast<std::size_t>(kind)];
}

std::string_view name_of(SizeClass size_class) {
  constexpr std::string_view names[] = {"small", "medium", "large"};
  return names[static_cast<std::size_t>(size_class)];
}

std::string type_text(const Plan& plan, const Buffer& buffer) {
  if (buffer.shape.empty()) return cat(buffer.type);
  std::vector<std::string> extents;
  extents.reserve(buffer.shape.size());
  for (const SizeId extent : buffer.shape) extents.push_back(cat(plan.sample_size(extent)));
  return cat(buffer.type, "[", join(extents, ", "), "]");
}

std::string count_text(std::int64_t count) {
  std::string text = cat(count);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string time_text(double microseconds) {
  const bool long_time = microseconds >= 1000;
  const double amount = long_time ? microseconds / 1000 : microseconds;
  const double scale = amount < 10 ? 100 : amount < 100 ? 10 : 1;  // three digits
  return cat(std::round(amount * scale) / scale, long_time ? " ms" : " us");
}

std::string costs_text(const Target& target) {
  if (target.card.empty()) return target.measured ? "costs measured" : "costs estimated";
  return cat(target.measured ? "costs measured on " : "costs estimated for ", target.card);
}

std::string printable(std::string_view text) {
  const std::string quoted = quote(text);
  return quoted.substr(1, quoted.size() - 2);
}

}  // namespace perch::explain
