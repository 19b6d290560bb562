#include "planner/explain/wording.h"

#include <cmath>

#include "core/base/text.h"

namespace perch::explain {

std::string type_text(const Plan& plan, const Buffer& buffer) {
  if (buffer.shape.empty()) return fmt::format("{}", buffer.type);
  std::vector<std::string> extents;
  extents.reserve(buffer.shape.size());
  for (const SizeId extent : buffer.shape)
    extents.push_back(fmt::format("{}", plan.sample_size(extent)));
  return fmt::format("{}[{}]", buffer.type, join(extents, ", "));
}

std::string count_text(std::int64_t count) {
  std::string text = fmt::format("{}", count);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string time_text(double microseconds) {
  const bool long_time = microseconds >= 1000;
  const double amount = long_time ? microseconds / 1000 : microseconds;
  const double scale = amount < 10 ? 100 : amount < 100 ? 10 : 1;  // three digits
  return fmt::format("{}{}", std::round(amount * scale) / scale, long_time ? " ms" : " us");
}

bool is_tie(const Rejection& rejection, double chosen) {
  return rejection.microseconds >= 0 && std::abs(rejection.microseconds - chosen) <= chosen / 100;
}

void call_ties(std::vector<Rejection>& rejected, double chosen) {
  for (Rejection& rejection : rejected) {
    if (is_tie(rejection, chosen)) rejection.reason = "a tie; it is predicted to be as fast";
  }
}

std::string costs_text(const Target& target) {
  if (target.card.empty()) return target.measured ? "costs measured" : "costs estimated";
  return fmt::format("{}{}", target.measured ? "costs measured on " : "costs estimated for ",
                     target.card);
}

std::string printable(std::string_view text) {
  const std::string quoted = quote(text);
  return quoted.substr(1, quoted.size() - 2);
}

}  // namespace perch::explain
