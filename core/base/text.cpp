#include "core/base/text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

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
namespace {

// Edits that turn `a` into `b`; swapping two neighbours counts as one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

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
  return cat(std::round(amount * 10) / 10, units[unit]);
}

std::string suggest(std::string_view name, std::span<const std::string> valid) {
  constexpr std::size_t longest_compared = 64;
  constexpr std::size_t most_listed = 14;
  if (valid.empty()) return {};
  const std::string wanted = lower_case(name.substr(0, longest_compared));
  const std::string* nearest = nullptr;
  std::size_t least = SIZE_MAX;
  for (const std::string& candidate : valid) {
    const std::size_t distance =
        edit_distance(wanted, lower_case(candidate.substr(0, longest_compared)));
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  const bool close = least <= std::max<std::size_t>(2, wanted.size() / 2);
  if (valid.size() > most_listed) {
    return close ? cat("did you mean ", quote(*nearest), "?")
                 : cat("the nearest valid name is ", quote(*nearest), ".");
  }
  std::vector<std::string> quoted;
  for (const std::string& candidate : valid) quoted.push_back(quote(candidate));
  if (!close) return cat("the valid names are ", join(quoted, ", "), ".");
  if (valid.size() == 1) return cat("did you mean ", quote(*nearest), "?");
  return cat("did you mean ", quote(*nearest), "? The valid names are ", join(quoted, ", "), ".");
}

}  // namespace perch
