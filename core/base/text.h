#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "perch/view.hpp"

namespace perch {

// The shortest text that reads back as `value`, in any locale.
[[nodiscard]] std::string number_text(double value);

void append(std::string& text, std::string_view part);
void append(std::string& text, Type type);
void append(std::string& text, const Dims& dims);  // as NumPy prints a shape: (2, 3)

template <class Number>
requires std::is_arithmetic_v<Number>
void append(std::string& text, Number number) {
  if constexpr (std::is_same_v<Number, char>) {
    text += number;
  } else if constexpr (std::is_floating_point_v<Number>) {
    text += number_text(number);
  } else {
    text += std::to_string(number);
  }
}

// Joins strings, numbers, types and shapes. Unlike a stream, it ignores the program's locale.
template <class... Parts>
[[nodiscard]] std::string cat(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

[[nodiscard]] std::string join(std::span<const std::string> parts, std::string_view separator);

// A user's name in double quotes, with control characters escaped.
[[nodiscard]] std::string quote(std::string_view name);

[[nodiscard]] std::string lower_case(std::string_view text);

// "12 B", "16 KB", "1.5 MB".
[[nodiscard]] std::string bytes_text(std::int64_t bytes);

// Help for a misspelt name: the nearest of `valid`, and all of them when they are few.
[[nodiscard]] std::string suggest(std::string_view name, std::span<const std::string> valid);

}  // namespace perch
