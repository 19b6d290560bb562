#pragma once
#include <memory>
#include <string_view>

#include "core/source.h"
#include "io/input_file.h"

namespace perch {

// The rest of a file as UTF-8 with "\n" line ends. It may be UTF-8, UTF-16 or Windows-1252, with or
// without a byte-order mark. A binary file is refused, by its kind where that is known.
[[nodiscard]] std::shared_ptr<const SourceFile> read_text_file(InputFile& file);

// The place of `part`, which lies within the file's text.
[[nodiscard]] inline Span span_in(const std::shared_ptr<const SourceFile>& file,
                                  std::string_view part) {
  return {file, static_cast<std::size_t>(part.data() - file->text.data()), part.size()};
}

[[nodiscard]] constexpr bool is_blank(char letter) {
  return letter == ' ' || letter == '\t' || letter == '\0';
}

[[nodiscard]] constexpr std::string_view without_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

// `text` in quotes for a message, cut short if it is long.
[[nodiscard]] std::string quote_briefly(std::string_view text);

}  // namespace perch
