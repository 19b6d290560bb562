#pragma once
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/source.h"
#include "io/file/input_file.h"

namespace perch {

// The rest of a file as UTF-8 with "\n" line ends. With no `encoding` it may be UTF-8, UTF-16 or
// Windows-1252. A binary file is refused, by its kind where that is known.
[[nodiscard]] std::shared_ptr<const SourceFile> read_text_file(InputFile& file,
                                                               const std::string& encoding = {});

// The same text a part at a time. Offsets count the file's own bytes. Threads may share it.
class TextParts {
 public:
  // False for a pipe, and where a line does not end in ASCII, as in UTF-16. A binary file is
  // refused.
  [[nodiscard]] static bool can_read(InputFile& file, const std::string& encoding);
  // With no `encoding`, reads through the file to learn it.
  TextParts(const InputFile& file, std::string encoding);

  [[nodiscard]] std::int64_t size() const { return size_; }
  // Both give up to `count` bytes, and the second only whole lines.
  [[nodiscard]] std::string bytes_at(std::int64_t offset, std::int64_t count) const;
  [[nodiscard]] std::string lines_at(std::int64_t offset, std::int64_t count) const;
  [[nodiscard]] std::shared_ptr<const SourceFile> decode(std::string lines,
                                                         std::int64_t offset) const;

 private:
  const InputFile& file_;
  std::int64_t size_;
  std::string encoding_;  // as the user named it
  bool is_utf8_ = true;
};

// The number of bytes in the first `count` lines, whichever way they end.
[[nodiscard]] std::int64_t length_of_lines(std::string_view bytes, std::int64_t count);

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

// The parts, without their blanks. There is always one.
[[nodiscard]] std::vector<std::string_view> split_at_any(std::string_view text,
                                                         std::string_view separators);

}  // namespace perch
