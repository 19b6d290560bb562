#include "io/file/text_file.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/base/text.h"
#include "io/file/encoding.h"
#include "io/file/file_error.h"

namespace perch {
namespace {

constexpr std::size_t start_bytes = 1024;  // by which a file's kind is judged

bool is_utf8(std::string_view bytes) {
  // iconv is slow beside this test, which settles most files.
  return std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; }) ||
         to_utf8(bytes, "UTF-8");
}

// iconv's name for the kind of UTF-16, or "". With no mark, it shows in the zero half of each
// digit.
std::string utf16_kind(std::string_view start) {
  std::size_t zeros[2] = {};
  for (std::size_t at = 0; at < start.size(); ++at) zeros[at % 2] += start[at] == '\0' ? 1 : 0;
  const auto is_zero = [&](int half) {
    return zeros[half] > start.size() / 4 && zeros[1 - half] <= zeros[half] / 8;
  };
  if (start.starts_with("\xFF\xFE")) return "UTF-16LE";
  return start.starts_with("\xFE\xFF") || is_zero(0) ? "UTF-16BE" : is_zero(1) ? "UTF-16LE" : "";
}

void drop_byte_order_marks(std::string& bytes) {
  while (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
}

std::string from_windows_1252(std::string_view bytes) {
  return to_utf8_replacing(bytes, "WINDOWS-1252", 1);
}

std::string from_named(std::string_view bytes, const std::string& encoding,
                       const std::string& path) {
  std::optional<std::string> text = to_utf8(bytes, encoding);
  if (!text)
    fail_in(path, fmt::format("the file holds bytes that are not {} text", quote(encoding)));
  drop_byte_order_marks(*text);
  return std::move(*text);
}

std::string from_unnamed(std::string bytes) {
  const std::string utf16 = utf16_kind(std::string_view(bytes).substr(0, start_bytes));
  if (!utf16.empty()) bytes = to_utf8_replacing(bytes, utf16, 2);
  drop_byte_order_marks(bytes);
  if (!is_utf8(bytes)) return from_windows_1252(bytes);
  return bytes;
}

// A logger that loses power leaves NUL bytes between its lines, and those do not count.
std::size_t control_characters_in(std::string_view text) {
  const auto ends_line = [&](std::size_t at) {
    return at < text.size() && (text[at] == '\n' || text[at] == '\r');
  };
  std::size_t count = 0;
  for (std::size_t at = 0, end = 1; at < text.size(); at = end++) {
    if (text[at] == '\0') end = std::min(text.find_first_not_of('\0', at), text.size());
    const bool is_padding =
        text[at] == '\0' && (ends_line(at - 1) || ends_line(end) || (at == 0 && end < text.size()));
    if (static_cast<unsigned char>(text[at]) < ' ' && (text[at] < '\t' || text[at] > '\r') &&
        !is_padding)
      count += end - at;
  }
  return count;
}

void refuse_binary(InputFile& file, const std::string& encoding) {
  const std::string_view start = file.peek(start_bytes);
  const std::string& path = file.path();
  constexpr std::string_view readable =
      "Perch reads .npy, raw, CSV, PNG, JPEG, TIFF, HDF5, WAV and .cube files. Give a file its "
      "format's extension, or a setting such as :format=tiff.";
  constexpr std::pair<std::string_view, std::string_view> kinds[] = {
      {"PK\3\4", "a zip archive, such as an .npz or .xlsx file"},
      {"\xD0\xCF\x11\xE0", "an Excel workbook"},
      {"\x1F\x8B", "a gzip archive"},
      {"\xFF\xD8\xFF", "a JPEG image"},
      {{"II*\0", 4}, "a TIFF image"},
      {{"MM\0*", 4}, "a TIFF image"},
      {"\x89HDF", "an HDF5 file"}};
  for (const auto& [magic, kind] : kinds) {
    if (start.starts_with(magic))
      fail_in(path, fmt::format("this is {}", kind), std::string(readable));
  }
  // Its header has so many zeros that it can pass for UTF-16.
  if (start.starts_with("BM") && start.find(std::string(4, '\0')) <= 6) {
    fail_in(path, "this is a BMP image", std::string(readable));
  }
  const std::string text =
      encoding.empty() ? from_unnamed(std::string(start)) : to_utf8_replacing(start, encoding, 1);
  const std::size_t controls = control_characters_in(text);
  if (controls > 2 && controls > text.size() / 16) {
    fail_in(path, "this is not a text file", std::string(readable));
  }
}

void unify_line_ends(std::string& text) {
  if (text.ends_with('\x1A')) text.pop_back();  // DOS's end of file
  std::size_t kept = text.find('\r');
  if (kept == std::string::npos) return;
  for (std::size_t at = kept; at < text.size(); ++at) {
    if (text[at] != '\r' || text[at + 1] != '\n') text[kept++] = text[at] == '\r' ? '\n' : text[at];
  }
  text.resize(kept);
}

}  // namespace

std::shared_ptr<const SourceFile> read_text_file(InputFile& file, const std::string& encoding) {
  refuse_binary(file, encoding);
  std::string text = encoding.empty() ? from_unnamed(file.read_rest())
                                      : from_named(file.read_rest(), encoding, file.path());
  unify_line_ends(text);
  return std::make_shared<SourceFile>(SourceFile{file.path(), std::move(text)});
}

bool TextParts::can_read(InputFile& file, const std::string& encoding) {
  if (file.position() != 0) return false;
  refuse_binary(file, encoding);
  return encoding.empty() ? utf16_kind(file.peek(start_bytes)).empty()
                          : to_utf8("\r\n", encoding) == "\r\n";
}

TextParts::TextParts(const InputFile& file, std::string encoding)
    : file_(file), size_(file.remaining().value_or(0)), encoding_(std::move(encoding)) {
  constexpr std::size_t block = 1 << 18;
  for (std::int64_t offset = 0; offset < size_ && is_utf8_ && encoding_.empty();) {
    // A block takes in the rest of its last character.
    const std::string bytes = bytes_at(offset, block + 3);
    std::size_t end = std::min(block, bytes.size());
    while (end < bytes.size() && std::countl_one(static_cast<unsigned char>(bytes[end])) == 1)
      ++end;
    is_utf8_ = is_utf8(std::string_view(bytes).substr(0, end));
    offset += static_cast<std::int64_t>(end);
  }
}

std::string TextParts::bytes_at(std::int64_t offset, std::int64_t count) const {
  std::string bytes(std::min(count, size_ - offset), '\0');
  if (file_.read_at(offset, bytes.data(), bytes.size()) < bytes.size()) {
    fail_in(file_.path(), "the file was cut short while it was being read");
  }
  return bytes;
}

std::string TextParts::lines_at(std::int64_t offset, std::int64_t count) const {
  std::string bytes = bytes_at(offset, count);
  if (offset + count >= size_) return bytes;
  if (bytes.ends_with('\r')) bytes.pop_back();  // a line feed may follow it
  bytes.resize(bytes.find_last_of("\r\n") + 1);
  return bytes;
}

std::shared_ptr<const SourceFile> TextParts::decode(std::string lines, std::int64_t offset) const {
  if (!encoding_.empty()) lines = from_named(lines, encoding_, file_.path());
  if (offset == 0) drop_byte_order_marks(lines);
  if (!is_utf8_) lines = from_windows_1252(lines);
  unify_line_ends(lines);
  return std::make_shared<SourceFile>(SourceFile{file_.path(), std::move(lines)});
}

std::int64_t length_of_lines(std::string_view bytes, std::int64_t count) {
  std::size_t at = 0;
  for (; count > 0 && at < bytes.size(); ++at) {
    if (bytes[at] == '\n' || (bytes[at] == '\r' && !bytes.substr(at).starts_with("\r\n"))) --count;
  }
  return static_cast<std::int64_t>(at);
}

std::vector<std::string_view> split_at_any(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    parts.push_back(without_blanks(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

std::string quote_briefly(std::string_view text) {
  std::size_t length = 40;
  if (text.size() <= length) return quote(text);
  while (length > 0 && std::countl_one(static_cast<unsigned char>(text[length])) == 1) --length;
  return quote(fmt::format("{}...", text.substr(0, length)));
}

}  // namespace perch
