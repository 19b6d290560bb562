#pragma once
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/language/syntax.h"

namespace perch {

// Text that was decoded from a source file, and where each of its bytes came from.
struct PlacedText {
  std::string text;
  Span span;  // of the whole text
  // The file offset of each byte, and of the end. Empty when `span` holds the text as it is.
  std::vector<std::size_t> offsets{};

  [[nodiscard]] Span span_of(std::size_t begin, std::size_t end) const;
};

// Reads one expression: Python's operators and precedence, calls, lists and subscripts.
// Throws an Error with the place of the first fault.
[[nodiscard]] SyntaxPtr parse_expression(const PlacedText& source);
// For text that is in no file. Its spans have no place.
[[nodiscard]] SyntaxPtr parse_expression(std::string_view text);

// Whether an expression can refer to `name` as it stands, without backquotes.
[[nodiscard]] bool is_identifier(std::string_view name);

}  // namespace perch
