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

std::size_t terms_in(std::string_view string) {
  std::size_t terms = 0;
  bool in_word = false;
  for (const char letter : string) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool of_word =
        is_letter(letter) || is_digit(letter) || letter == '_' || letter == '.' || byte >= 0x80;
    if (of_word ? !in_word : byte > ' ' && letter != '"' && letter != '\'') ++terms;
    in_word = of_word;
  }
  return terms;
}

void add_toml_string(const Span& string, TomlSize& size) {
  const std::string_view text =
      std::string_view(string.file->text).substr(string.offset, string.length);
  // A quote that never closes is the parser's to report.
  if (text.find('\n') < text.size() && !text.starts_with(std::string(3, text[0]))) return;
  if (text.size() > limits::expression_bytes) {
    fail(string, cat("the string is longer than ", bytes_text(limits::expression_bytes)),
         "split an expression into several nodes.");
  }
  size.terms += terms_in(text);
  if (size.terms > limits::toml_terms) {
    fail(string, cat("the pipeline's expressions and other strings have more than ",
                     limits::toml_terms, " words, numbers and symbols"));
  }
}

}  // namespace

void check_toml_limits(const std::shared_ptr<const SourceFile>& file, TomlSize& size) {
  const std::string_view text = file->text;
  std::string brackets;  // those that are open
  std::size_t dots = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '#' || letter == '"' || letter == '\'') {
      const std::size_t end = end_of_toml_text(text, at);
      if (letter != '#') add_toml_string({file, at, end - at}, size);
      at = end - 1;
    }
    if (letter == '[' || letter == '{') brackets += letter;
    if ((letter == ']' || letter == '}') && !brackets.empty()) brackets.pop_back();
    if (letter == '[' || letter == '=' || (letter == ',' && brackets.ends_with('[')))
      ++size.entries;
    // Each part of a dotted key may be a table. A first dot is in a number, or after a section.
    if (letter == '.' && ++dots > 1) ++size.entries;
    if (letter == ',' || letter == '=' || letter == '\n') dots = 0;
    if (size.entries > limits::toml_entries) {
      fail({file, at, 1},
           cat("the pipeline has more than ", limits::toml_entries, " keys and items of lists"),
           "put large tables in files of their own.");
    }
    if (brackets.size() + dots > limits::toml_depth) {
      fail({file, at, 1},
           cat("keys or brackets are nested more than ", limits::toml_depth, " deep"));
    }
  }
}

}  // namespace perch
