#include "core/language/parse_tokens.h"

#include <algorithm>
#include <charconv>

#include "core/base/text.h"

namespace perch {
namespace {

constexpr std::string_view expression_keywords[] = {"and",  "or",   "not",  "if",
                                                    "else", "None", "True", "False"};
// Longer ones first.
constexpr std::string_view expression_symbols[] = {
    "...", "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "+", "-", "*", "/", "%",
    "&",   "|",  "^",  "~",  "<",  ">",  "(",  ")",  "[",  "]", ",", ":", "=", "."};

// What other languages and word processors write, and what to write here.
constexpr std::pair<std::string_view, std::string_view> foreign_symbols[] = {
    {"&&", "write \"and\"."},
    {"||", "write \"or\"."},
    {"?", "write a if condition else b, or where(condition, a, b)."},
    {"@", "write dot(a, b)."},
    {"\u00A0", "this is a no-break space; write a plain one."},
    {"\u00D7", "write \"*\"."},
    {"\u00F7", "write \"/\"."},
    {"\u2212", "write \"-\"."},
    {"\u2013", "write \"-\"."},
    {"\u2018", "write a straight quote."},
    {"\u201C", "write a straight quote."}};

bool is_decimal_digit(char letter) { return letter >= '0' && letter <= '9'; }

const auto* foreign_symbol_at(std::string_view rest) {
  return std::find_if(std::begin(foreign_symbols), std::end(foreign_symbols),
                      [&](const auto& entry) { return rest.starts_with(entry.first); });
}

// Letters of any script count, and so do digits.
std::size_t word_length(std::string_view rest) {
  std::size_t length = 0;
  for (; length < rest.size(); ++length) {
    const char letter = rest[length];
    const bool is_letter = static_cast<unsigned char>(letter) >= 0x80
                               ? foreign_symbol_at(rest.substr(length)) == std::end(foreign_symbols)
                               : (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z';
    if (!is_letter && !is_decimal_digit(letter) && letter != '_') break;
  }
  return length;
}

bool is_expression_keyword(std::string_view word) {
  return std::find(std::begin(expression_keywords), std::end(expression_keywords), word) !=
         std::end(expression_keywords);
}

int base_of_number(std::string_view number) {
  const std::string prefix = lower_case(number.substr(0, 2));
  return prefix == "0x" ? 16 : prefix == "0o" ? 8 : prefix == "0b" ? 2 : 10;
}

// Letters that follow a number belong to it, so that "2x" and "1.5f" are refused whole.
std::size_t number_length(std::string_view rest) {
  std::size_t length = word_length(rest);
  if (base_of_number(rest) != 10) return length;
  if (rest.substr(length).starts_with('.')) length += 1 + word_length(rest.substr(length + 1));
  const bool has_sign = length < rest.size() && (rest[length] == '+' || rest[length] == '-');
  if (has_sign && (rest[length - 1] | 0x20) == 'e') {
    length += 1 + word_length(rest.substr(length + 1));
  }
  return length;
}

void read_number_token(Token& token, const Span& span) {
  const int base = base_of_number(token.text);
  std::string digits(token.text.substr(base == 10 ? 0 : 2));
  std::erase(digits, '_');
  const char* last = digits.data() + digits.size();
  const bool is_real = base == 10 && digits.find_first_of(".eE") != std::string::npos;
  token.kind = is_real ? Token::Kind::real : Token::Kind::integer;
  const auto [end, error] = is_real ? std::from_chars(digits.data(), last, token.real)
                                    : std::from_chars(digits.data(), last, token.integer, base);
  if (end != last || error == std::errc::invalid_argument || token.text.ends_with('_')) {
    fail(span, fmt::format("{} is not a number", quote(token.text)),
         "a product needs its \"*\", and a number has no suffix: write 2 * x, or f32(1.5).");
  }
  if (error != std::errc{})
    throw NumberTooLarge(span, fmt::format("{} does not fit in 64 bits", token.text));
  if (!is_real && base == 10 && digits[0] == '0' && token.integer != 0) {
    fail(span, "an integer cannot start with 0", "leave the zero out, or write 0o17 for octal.");
  }
}

[[noreturn]] void refuse_character(const PlacedText& source, std::size_t at) {
  const std::string_view rest = std::string_view(source.text).substr(at);
  std::string_view found = rest.substr(0, 1);
  std::string_view help;
  if (const auto* foreign = foreign_symbol_at(rest); foreign != std::end(foreign_symbols)) {
    std::tie(found, help) = *foreign;
  } else if (found == "!") {
    help = "write \"not\".";
  }
  fail(source.span_of(at, at + found.size()),
       fmt::format("unexpected {} in an expression", quote(found)), std::string(help));
}

std::size_t skip_blanks_and_comments(std::string_view text, std::size_t at) {
  while ((at = text.find_first_not_of(" \t\r\n", at)) < text.size() && text[at] == '#') {
    at = text.find('\n', at);
  }
  return std::min(at, text.size());
}

}  // namespace

bool is_identifier(std::string_view name) {
  return !name.empty() && !is_decimal_digit(name[0]) && word_length(name) == name.size() &&
         !is_expression_keyword(name);
}

Token read_token(const PlacedText& source, std::size_t at) {
  at = skip_blanks_and_comments(source.text, at);
  const std::string_view rest = std::string_view(source.text).substr(at);
  const auto token_of = [&](Token::Kind kind, std::size_t length) {
    return Token{.kind = kind, .text = rest.substr(0, length), .begin = at, .end = at + length};
  };
  if (rest.empty()) return token_of(Token::Kind::end, 0);

  if (is_decimal_digit(rest[0]) ||
      (rest[0] == '.' && rest.size() > 1 && is_decimal_digit(rest[1]))) {
    Token token = token_of(Token::Kind::integer, number_length(rest));
    read_number_token(token, source.span_of(token.begin, token.end));
    return token;
  }
  if (const std::size_t length = word_length(rest); length > 0) {
    const bool is_keyword = is_expression_keyword(rest.substr(0, length));
    return token_of(is_keyword ? Token::Kind::symbol : Token::Kind::name, length);
  }
  if (rest[0] == '"' || rest[0] == '\'' || rest[0] == '`') {
    const std::size_t close = rest.find(rest[0], 1);
    if (close == std::string_view::npos) {
      fail(source.span_of(at, at + 1), "this quote is not closed");
    }
    Token token = token_of(rest[0] == '`' ? Token::Kind::name : Token::Kind::text, close + 1);
    token.text = rest.substr(1, close - 1);
    return token;
  }
  if (!rest.starts_with("&&") && !rest.starts_with("||")) {
    for (const std::string_view symbol : expression_symbols) {
      if (rest.starts_with(symbol)) return token_of(Token::Kind::symbol, symbol.size());
    }
  }
  refuse_character(source, at);
}

}  // namespace perch
