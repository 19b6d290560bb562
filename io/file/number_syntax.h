#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "core/base/types/types.h"

namespace perch {

[[nodiscard]] constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

[[nodiscard]] constexpr bool is_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

// A number as programs write it ("-1.5e3", "+2", "nan", "inf"), as an element of `type`. Nothing if
// it is not one, or does not fit an integer type exactly. A float too large becomes infinite.
[[nodiscard]] std::optional<Word> parse_number(std::string_view text, Type type);

// Respells a number as people write it ("−1.234,5", "1 234", "TRUE") for `parse_number`, given
// its decimal mark. Nothing if it is no number with that mark.
[[nodiscard]] std::optional<std::string> plain_number(std::string_view text, char decimal);

}  // namespace perch
