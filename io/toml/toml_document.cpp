#include "io/toml/toml_document.h"

#include <algorithm>
#include <cstdio>
#include <memory>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "io/file/file_error.h"
#include "io/file/number_syntax.h"

namespace perch {
namespace {

constexpr std::string_view toml_kind_names[] = {
    "a table", "a list", "a string", "an integer", "a float", "true or false", "a date or time"};

// Bytes of one piece of a basic string: as written, and once decoded.
struct StringPiece {
  std::size_t written;
  std::size_t decoded;
};

StringPiece escape_at(std::string_view written, char first_decoded) {
  if (written[1] == 'u' || written[1] == 'U') {
    const auto lead = static_cast<unsigned char>(first_decoded);
    return {written[1] == 'u' ? 6U : 10U, lead < 0x80   ? 1U
                                          : lead < 0xE0 ? 2U
                                          : lead < 0xF0 ? 3U
                                                        : 4U};
  }
  // A backslash at the end of a line swallows the white space after it.
  const std::size_t blank = std::min(written.find_first_not_of(" \t\r\n", 1), written.size());
  return blank > 1 ? StringPiece{blank, 0} : StringPiece{2, 1};
}

}  // namespace

void TomlValue::refuse(std::string_view wanted) const {
  const bool is_quoted_number = kind == Kind::text && parse_number(text, Type::f64);
  fail(kind == Kind::table ? key_span : span,
       fmt::format("{} must be {}, not {}", quote(key), wanted,
                   toml_kind_names[static_cast<std::size_t>(kind)]),
       is_quoted_number ? "write a number without quotes." : "");
}

const std::vector<TomlValue>& TomlValue::as_table() const {
  if (kind != Kind::table) refuse("a table");
  return items;
}

const std::vector<TomlValue>& TomlValue::as_array() const {
  if (kind != Kind::array) refuse("a list");
  return items;
}

const std::string& TomlValue::as_text() const {
  if (kind != Kind::text) refuse("a string");
  return text;
}

std::int64_t TomlValue::as_integer() const {
  if (kind != Kind::integer) refuse("an integer");
  return integer;
}

double TomlValue::as_number() const {
  if (!is_number()) refuse("a number");
  return kind == Kind::real ? real : static_cast<double>(integer);
}

bool TomlValue::as_boolean() const {
  if (kind != Kind::boolean) refuse("true or false");
  return integer != 0;
}

PlacedText TomlValue::as_placed_text() const {
  PlacedText placed{as_text(), span};
  const std::string_view file = span.file->text;
  const std::string_view opening = file.substr(span.offset, 3);
  const bool multi_line = opening == R"(""")" || opening == "'''";
  std::size_t at = std::min(span.offset + (multi_line ? 3 : 1), file.size());

  if (multi_line && file.substr(at).starts_with('\n')) ++at;
  placed.span = {span.file, at, text.size()};
  if (file.substr(at).starts_with(text) && text.find('\\') == std::string::npos) return placed;

  while (placed.offsets.size() < text.size() && at + 1 < file.size()) {
    StringPiece piece{1, 1};
    if (opening[0] == '"' && file[at] == '\\') {
      piece = escape_at(file.substr(at), text[placed.offsets.size()]);
    }
    placed.offsets.insert(placed.offsets.end(), piece.decoded, at);
    at = std::min(at + piece.written, file.size());
  }
  placed.offsets.resize(text.size() + 1, at);
  placed.span.length = at - placed.span.offset;
  return placed;
}

const TomlValue* TomlValue::find(std::string_view name) const {
  for (const TomlValue& entry : as_table()) {
    if (entry.key == name) return &entry;
  }
  return nullptr;
}

const TomlValue& TomlValue::at(std::string_view name) const {
  const TomlValue* entry = find(name);
  if (entry == nullptr) {
    fail(key_span,
         fmt::format("{} needs the key {}", key.empty() ? "the file" : quote(key), quote(name)));
  }
  return *entry;
}

void TomlValue::allow_keys(const std::vector<std::string_view>& valid) const {
  for (const TomlValue& entry : as_table()) {
    if (std::find(valid.begin(), valid.end(), entry.key) != valid.end()) continue;
    fail(entry.key_span,
         fmt::format("unknown key {}{}", quote(entry.key),
                     key.empty() ? "" : fmt::format(" in {}", quote(key))),
         suggest(entry.key, std::vector<std::string>(valid.begin(), valid.end())));
  }
}

std::string read_toml_text(const std::filesystem::path& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  if (!file) fail_errno(path.string(), "open the file");
  std::string text;
  char block[1U << 14U];
  // A pipe has no size to ask for, so `parse_toml` sees that there is too much.
  while (text.size() <= limits::pipeline_bytes) {
    const std::size_t count = std::fread(block, 1, sizeof block, file.get());
    if (count == 0) break;
    text.append(block, count);
  }
  if (std::ferror(file.get()) != 0) fail_errno(path.string(), "read the file");
  return text;
}

TomlValue parse_toml(std::string text, std::string name) {
  TomlSize size;
  return parse_toml(std::move(text), std::move(name), size);
}

TomlValue load_toml(const std::filesystem::path& path) {
  return parse_toml(read_toml_text(path), path.string());
}

}  // namespace perch
