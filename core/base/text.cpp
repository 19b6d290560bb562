#include "core/base/text.h"

#include <fmt/ranges.h>

#include <cmath>
#include <vector>

#include "core/base/slips.h"

fmt::format_context::iterator fmt::formatter<perch::Type>::format(perch::Type type,
                                                                  format_context& context) const {
  return formatter<string_view>::format(perch::name_of(type), context);
}

fmt::format_context::iterator fmt::formatter<perch::Dims>::format(const perch::Dims& dims,
                                                                  format_context& context) const {
  return formatter<string_view>::format(
      fmt::format("({}{})", fmt::join(dims, ", "), dims.size() == 1 ? "," : ""), context);
}

namespace perch {

std::string join(std::span<const std::string> parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string quote(std::string_view name) {
  std::string text = "\"";
  for (const char letter : name) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < 0x20 || code == 0x7F) {
      text += fmt::format("\\x{:02x}", code);
    } else {
      text += letter;
    }
  }
  return text + '"';
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string bytes_text(std::int64_t bytes) {
  constexpr std::string_view units[] = {" B", " KB", " MB", " GB", " TB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < std::size(units); ++unit) amount /= 1024;
  return fmt::format("{}{}", std::round(amount * 10) / 10, units[unit]);
}

std::string suggest(std::string_view name, std::span<const std::string> valid) {
  constexpr std::size_t most_listed = 14;
  std::string guess;
  Slip surest = Slip::none;
  for (const std::string& candidate : valid) {
    if (const Slip slip = slip_between(name, candidate); slip < surest) {
      surest = slip;
      guess = fmt::format("did you mean {}?", quote(candidate));
    }
  }
  if (valid.size() > most_listed || valid.size() <= (guess.empty() ? 0 : 1)) return guess;
  std::vector<std::string> quoted;
  for (const std::string& candidate : valid) quoted.push_back(quote(candidate));
  return fmt::format("{} valid names are {}.", guess.empty() ? "the" : guess + " The",
                     fmt::join(quoted, ", "));
}

}  // namespace perch
