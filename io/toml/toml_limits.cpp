#include "io/toml/toml_limits.h"

#include <algorithm>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "io/file/number_syntax.h"

namespace perch {
namespace {

// The end of the string or comment that starts at `at`.
std::size_t end_of_toml_text(std::string_view text, std::size_t at) {
  if (text[at] == '#') return std::min(text.find('\n', at), text.size());
  const char mark = text[at];
  const std::string triple(3, mark);
  const std::string_view close =
      std::string_view(triple).substr(0, text.substr(at, 3) == triple ? 3 : 1);
  for (at += close.size(); at < text.size() && !text.substr(at).starts_with(close); ++at) {
    if (mark == '"' && text[at] == '\\') ++at;
  }
  at += close.size();
  while (close.size() == 3 && at < text.size() && text[at] == mark) ++at;
  return std::min(at, text.size());
}

}  // namespace

void add_toml_entries(const std::shared_ptr<const SourceFile>& file, TomlSize& size) {
  constexpr std::string_view marks = "#\"'[]{}=,.\n";
  const std::string_view text = file->text;
  std::string brackets;  // those that are open
  std::size_t dots = 0;  // in this key; a first may be in a number
  for (auto at = text.find_first_of(marks); at < text.size();
       at = text.find_first_of(marks, at + 1)) {
    const char mark = text[at];
    if (mark == '#' || mark == '"' || mark == '\'') at = end_of_toml_text(text, at) - 1;
    if (mark == '[' || mark == '{') brackets += mark;
    if ((mark == ']' || mark == '}') && !brackets.empty()) brackets.pop_back();
    if (mark == ',' || mark == '=' || mark == '\n') dots = 0;
    if (mark == '[' || mark == '=' || (mark == ',' && brackets.ends_with('[')) ||
        (mark == '.' && ++dots > 1))
      ++size.entries;
    if (size.entries > limits::toml_entries) {
      fail({file, at, 1},
           fmt::format("the pipeline has more than {} keys and items of lists",
                       limits::toml_entries),
           "put large tables in files of their own.");
    }
    if (brackets.size() + dots > limits::toml_depth) {
      fail({file, at, 1},
           fmt::format("keys or brackets are nested more than {} deep", limits::toml_depth));
    }
  }
}

void add_toml_string(std::string_view text, const Span& span, TomlSize& size) {
  if (text.size() > limits::expression_bytes) {
    fail(span, fmt::format("the string is longer than {}", bytes_text(limits::expression_bytes)),
         "split an expression into several nodes.");
  }
  bool in_word = false;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool of_word =
        is_letter(letter) || is_digit(letter) || letter == '_' || letter == '.' || byte >= 0x80;
    if (of_word ? !in_word : byte > ' ' && letter != '"' && letter != '\'') ++size.terms;
    in_word = of_word;
  }
  if (size.terms > limits::toml_terms) {
    fail(span, fmt::format("the pipeline's expressions and other strings have more than {} words, "
                           "numbers and symbols",
                           limits::toml_terms));
  }
}

}  // namespace perch
