#pragma once
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/language/parse.h"
#include "io/toml/toml_limits.h"

namespace perch {

// One value of a TOML file, with its place. The accessors throw an error at that place, naming
// the key, when the value is of another kind.
struct TomlValue {
  enum class Kind : std::uint8_t { table, array, text, integer, real, boolean, date };

  Kind kind = Kind::table;
  std::string key;  // in its table; the items of an array have the array's
  Span key_span;
  Span span;
  std::string text;
  std::int64_t integer = 0;  // also a boolean
  double real = 0;
  std::vector<TomlValue> items;  // of a table or an array, in the file's order

  [[nodiscard]] bool is_number() const { return kind == Kind::integer || kind == Kind::real; }
  [[nodiscard]] const std::vector<TomlValue>& as_table() const;
  [[nodiscard]] const std::vector<TomlValue>& as_array() const;
  [[nodiscard]] const std::string& as_text() const;
  [[nodiscard]] std::int64_t as_integer() const;
  [[nodiscard]] double as_number() const;  // an integer or a float
  [[nodiscard]] bool as_boolean() const;
  // A string, with the place of each byte through escapes and line breaks.
  [[nodiscard]] PlacedText as_placed_text() const;

  // Entries of a table. `find` gives null for a missing key, and `at` throws.
  [[nodiscard]] const TomlValue* find(std::string_view name) const;
  [[nodiscard]] const TomlValue& at(std::string_view name) const;
  // Throws for any other key, with the nearest valid one.
  void allow_keys(const std::vector<std::string_view>& valid) const;
  // Throws that this value must be `wanted`: "a number", "a string or a table".
  [[noreturn]] void refuse(std::string_view wanted) const;
};

// The root table, from UTF-8, UTF-16 or Windows-1252. `name` is the file's name in errors.
[[nodiscard]] TomlValue parse_toml(std::string text, std::string name);
// The same for one of several files that share the limits.
[[nodiscard]] TomlValue parse_toml(std::string text, std::string name, TomlSize& size);
[[nodiscard]] TomlValue load_toml(const std::filesystem::path& path);

// The bytes of a TOML file, for `parse_toml`. It stops a little past the limit of their size.
[[nodiscard]] std::string read_toml_text(const std::filesystem::path& path);

}  // namespace perch
