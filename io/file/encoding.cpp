#include "io/file/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <memory>

#include "core/base/source.h"
#include "core/base/text.h"
#include "io/file/file_error.h"

namespace perch {
namespace {

using Iconv = std::unique_ptr<void, int (*)(iconv_t)>;

// Null if there is no such encoding.
Iconv open_iconv(const std::string& encoding) {
  iconv_t opened = ::iconv_open("UTF-8", encoding.c_str());
  return {reinterpret_cast<std::intptr_t>(opened) == -1 ? nullptr : opened, ::iconv_close};
}

// With no `unit_bytes` to pass over, a unit that is no character gives nothing.
std::optional<std::string> run_iconv(std::string_view bytes, const std::string& encoding,
                                     std::size_t unit_bytes) {
  const Iconv converter = open_iconv(encoding);
  if (!converter) fail_machine(fmt::format("this system's iconv cannot read {}", encoding));
  std::string text;
  char* from = const_cast<char*>(bytes.data());
  for (std::size_t left = bytes.size(), before = 1; before > 0;) {
    char block[1 << 14];
    char* to = block;
    std::size_t room = sizeof block;
    before = left;  // a last call, with no input, gives any letter that waited for an accent
    const std::size_t result =
        ::iconv(converter.get(), left > 0 ? &from : nullptr, &left, &to, &room);
    const bool is_invalid = result == static_cast<std::size_t>(-1) && errno != E2BIG;
    text.append(block, to);
    if (!is_invalid) continue;
    if (unit_bytes == 0) return std::nullopt;
    text += "\uFFFD";
    from += std::min(unit_bytes, left);
    left -= std::min(unit_bytes, left);
  }
  return text;
}

}  // namespace

void check_encoding(const std::string& encoding, const std::string& path) {
  // To iconv, "" is the locale's encoding, and "//IGNORE" drops bytes.
  if (encoding.empty() || encoding.find('/') != std::string::npos || !open_iconv(encoding)) {
    fail_in(path, fmt::format("there is no encoding {}", quote(encoding)),
            "write a name that `iconv -l` lists, such as utf-8, latin1, cp1251 or shift_jis.");
  }
}

std::optional<std::string> to_utf8(std::string_view bytes, const std::string& encoding) {
  return run_iconv(bytes, encoding, 0);
}

std::string to_utf8_replacing(std::string_view bytes, const std::string& encoding,
                              std::size_t unit_bytes) {
  return run_iconv(bytes, encoding, unit_bytes).value_or("");
}

}  // namespace perch
