#pragma once
#include <cstdint>
#include <string>
#include <string_view>

#include "core/language/parse.h"

namespace perch {

struct Token {
  enum class Kind { end, symbol, name, integer, real, text };  // keywords count as symbols

  Kind kind = Kind::end;
  std::string_view text;  // without quotes
  std::uint64_t integer = 0;
  double real = 0;
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] bool is(std::string_view symbol) const {
    return kind == Kind::symbol && text == symbol;
  }
};

// The first token at or after byte `at`. It refers to `source`.
[[nodiscard]] Token read_token(const PlacedText& source, std::size_t at);

}  // namespace perch
