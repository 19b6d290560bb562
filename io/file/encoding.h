#pragma once
#include <optional>
#include <string>
#include <string_view>

// Turning bytes into text. Encodings have the names that iconv gives them.
namespace perch {

// Fails, in the name of the file at `path`, unless there is such an encoding.
void check_encoding(const std::string& encoding, const std::string& path);

// `bytes` as UTF-8, or nothing if they are not text in that encoding.
[[nodiscard]] std::optional<std::string> to_utf8(std::string_view bytes,
                                                 const std::string& encoding);
// The same, with U+FFFD for each unit of `unit_bytes` that is no character.
[[nodiscard]] std::string to_utf8_replacing(std::string_view bytes, const std::string& encoding,
                                            std::size_t unit_bytes);

}  // namespace perch
