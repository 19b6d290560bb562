#include "io/file/text_file.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/base/text.h"
#include "io/file/file_error.h"

namespace perch {
namespace {

enum class Encoding { eight_bit, utf16_little, utf16_big };

constexpr char32_t replacement_character = 0xFFFD;

void append_code_point(std::string& text, char32_t code) {
  constexpr unsigned leads[] = {0, 0xC0, 0xE0, 0xF0};
  const unsigned tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(leads[tail] | code >> (6 * tail));
  for (unsigned part = tail; part-- > 0;)
    text += static_cast<char>(0x80U | (code >> (6 * part) & 63U));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> char32_t {
    if (at + 1 >= bytes.size()) return replacement_character;
    const unsigned first = static_cast<unsigned char>(bytes[at]);
    const unsigned second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8U | second : second << 8U | first;
  };
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if (code >> 10U == 0x36 && unit(at + 2) >> 10U == 0x37) {
      at += 2;
      code = 0x10000 + ((code & 1023U) << 10U | (unit(at) & 1023U));
    }
    append_code_point(text, code >> 11U == 0x1B ? replacement_character : code);
  }
  return text;
}

std::string from_windows_1252(std::string_view bytes) {
  constexpr std::u16string_view from_0x80 =
      u"€\uFFFD‚ƒ„…†‡ˆ‰Š‹Œ\uFFFDŽ\uFFFD\uFFFD‘’“”•–—˜™š›œ\uFFFDžŸ";
  static_assert(from_0x80.size() == 32);
  std::string text;
  for (const char byte : bytes) {
    const unsigned code = static_cast<unsigned char>(byte);
    append_code_point(text, code >= 0x80 && code < 0xA0 ? from_0x80[code - 0x80] : code);
  }
  return text;
}

bool is_utf8(std::string_view bytes) {
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (static_cast<unsigned char>(bytes[at]) < 0x80) continue;
    const int length = std::countl_one(static_cast<unsigned char>(bytes[at]));
    if (length == 1 || length > 4 || at + length > bytes.size()) return false;
    for (int part = 1; part < length; ++part) {
      if (std::countl_one(static_cast<unsigned char>(bytes[++at])) != 1) return false;
    }
  }
  return true;
}

// Without a mark, UTF-16 shows in the zero that is half of each digit.
Encoding encoding_of(std::string_view start) {
  if (start.starts_with("\xFF\xFE")) return Encoding::utf16_little;
  if (start.starts_with("\xFE\xFF")) return Encoding::utf16_big;
  std::size_t zeros[2] = {};
  for (std::size_t at = 0; at < start.size(); ++at) zeros[at % 2] += start[at] == '\0' ? 1 : 0;
  if (zeros[1] > start.size() / 4 && zeros[0] <= zeros[1] / 8) return Encoding::utf16_little;
  if (zeros[0] > start.size() / 4 && zeros[1] <= zeros[0] / 8) return Encoding::utf16_big;
  return Encoding::eight_bit;
}

void drop_byte_order_marks(std::string& bytes) {
  while (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
}

std::string decoded(std::string bytes, Encoding encoding) {
  if (encoding != Encoding::eight_bit) bytes = from_utf16(bytes, encoding == Encoding::utf16_big);
  drop_byte_order_marks(bytes);
  if (!is_utf8(bytes)) return from_windows_1252(bytes);
  return bytes;
}

void refuse_binary(std::string_view start, Encoding encoding, const std::string& path) {
  constexpr std::string_view readable = "Perch reads .npy, CSV, PNG and .cube files.";
  constexpr std::pair<std::string_view, std::string_view> kinds[] = {
      {"PK\3\4", "a zip archive, such as an .npz or .xlsx file"},
      {"\xD0\xCF\x11\xE0", "an Excel workbook"},
      {"\x1F\x8B", "a gzip archive"},
      {"\xFF\xD8\xFF", "a JPEG image"},
      {{"II*\0", 4}, "a TIFF image"},
      {{"MM\0*", 4}, "a TIFF image"},
      {"\x89HDF", "an HDF5 file"}};
  for (const auto& [magic, kind] : kinds) {
    if (start.starts_with(magic)) fail_in(path, cat("this is ", kind), std::string(readable));
  }
  // Its header has so many zeros that it can pass for UTF-16.
  if (start.starts_with("BM") && start.find(std::string(4, '\0')) <= 6) {
    fail_in(path, "this is a BMP image", std::string(readable));
  }
  const std::string text = decoded(std::string(start), encoding);
  const std::size_t controls = std::count_if(text.begin(), text.end(), [](char letter) {
    return letter >= '\0' && letter < ' ' && (letter < '\t' || letter > '\r');
  });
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

Encoding text_encoding_of(InputFile& file) {
  const std::string_view start = file.peek(1024);
  const Encoding encoding = encoding_of(start);
  refuse_binary(start, encoding, file.path());
  return encoding;
}

}  // namespace

std::shared_ptr<const SourceFile> read_text_file(InputFile& file) {
  const Encoding encoding = text_encoding_of(file);
  std::string text = decoded(file.read_rest(), encoding);
  unify_line_ends(text);
  return std::make_shared<SourceFile>(SourceFile{file.path(), std::move(text)});
}

bool TextParts::can_read(InputFile& file) {
  return file.position() == 0 && text_encoding_of(file) == Encoding::eight_bit;
}

TextParts::TextParts(const InputFile& file) : file_(file), size_(file.remaining().value_or(0)) {
  constexpr std::size_t block = 1 << 18;
  for (std::int64_t offset = 0; offset < size_ && is_utf8_;) {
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

std::string quote_briefly(std::string_view text) {
  std::size_t length = 40;
  if (text.size() <= length) return quote(text);
  while (length > 0 && std::countl_one(static_cast<unsigned char>(text[length])) == 1) --length;
  return quote(cat(text.substr(0, length), "..."));
}

}  // namespace perch
