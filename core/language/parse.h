#pragma once
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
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

// What the parser throws for a number that is well written, but out of range.
class NumberTooLarge : public Error {
 public:
  NumberTooLarge(const Span& span, std::string message)
      : Error(Kind::input, place_of(span), std::move(message)) {}
};

inline constexpr std::string_view no_methods_help =
    "there are no modules or methods: write mean(x), not np.mean(x) or x.mean().";

// Reads one expression: Python's operators and precedence, calls, lists, subscripts and `r.name`.
// Throws an Error with the place of the first fault.
[[nodiscard]] SyntaxPtr parse_expression(const PlacedText& source);
// For text that is in no file. Its spans have no place.
[[nodiscard]] SyntaxPtr parse_expression(std::string_view text);

// Whether an expression can refer to `name` as it stands, without backquotes.
[[nodiscard]] bool is_identifier(std::string_view name);

}  // namespace perch
