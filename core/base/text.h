#pragma once
#include <fmt/format.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "perch/view.hpp"

template <>
struct fmt::formatter<perch::Type> : formatter<string_view> {
  format_context::iterator format(perch::Type type, format_context& context) const;
};

// As NumPy prints a shape: (2, 3).
template <>
struct fmt::formatter<perch::Dims> : formatter<string_view> {
  format_context::iterator format(const perch::Dims& dims, format_context& context) const;
};

namespace perch {

[[nodiscard]] std::string join(std::span<const std::string> parts, std::string_view separator);

// A user's name in double quotes, with control characters escaped.
[[nodiscard]] std::string quote(std::string_view name);

[[nodiscard]] std::string lower_case(std::string_view text);

// "12 B", "16 KB", "1.5 MB".
[[nodiscard]] std::string bytes_text(std::int64_t bytes);

// Help for an unknown name: the one of `valid` that it is a slip for, and all of them when they
// are few. Empty if there is nothing true to say.
[[nodiscard]] std::string suggest(std::string_view name, std::span<const std::string> valid);

}  // namespace perch
