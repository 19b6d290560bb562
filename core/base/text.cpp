#include "core/base/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <vector>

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

std::string number_text(double value) {
  if (std::isnan(value)) return "nan";
  char digits[32];
  return {digits, std::to_chars(std::begin(digits), std::end(digits), value).ptr};
}

void append(std::string& text, std::string_view part) { text += part; }

void append(std::string& text, Type type) { text += name_of(type); }

void append(std::string& text, const Dims& dims) {
  text += '(';
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    text += cat(axis > 0 ? ", " : "", dims[axis]);
  }
  text += dims.size() == 1 ? ",)" : ")";
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::string quote(std::string_view name) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string text = "\"";
  for (const char letter : name) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < 0x20 || code == 0x7F) {
      text += cat("\\x", hex[code >> 4U], hex[code & 15U]);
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
