#pragma once
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "io/arrays/read_options.h"
#include "perch/view.hpp"

namespace perch {

enum class FileFormat : std::uint8_t { npy, csv, png, cube, raw };

// What the user says of a CSV file. Whatever is unset is worked out from the file.
struct CsvSettings {
  char delimiter = 0;         // ' ' stands for any run of spaces and tabs
  char decimal = 0;           // '.' or ','
  std::optional<int> skip;    // lines above the table
  std::optional<int> header;  // rows of names
  std::optional<int> footer;  // rows below the data

  bool operator==(const CsvSettings&) const = default;
};

// "path[:columns][:setting=value]..."
struct FileSpec {
  std::string path;
  std::string columns;
  std::optional<FileFormat> format;  // from the `format` setting, or else the extension
  bool is_format_given = false;      // by the setting
  std::string encoding;              // of a text file, as iconv names it
  CsvSettings csv;
  // Of a raw file. The first extent may be -1, for as many as there are.
  std::optional<Type> type;
  std::optional<Dims> shape;
};

// A path may itself hold colons: the name of an existing file is never split. Of two settings
// with one key, the later counts.
[[nodiscard]] FileSpec parse_file_spec(std::string_view spec);

// `spec` as if its name ended in `settings`, such as ":skip=2:header=yes".
[[nodiscard]] FileSpec with_settings(FileSpec spec, std::string_view settings);

// Refuses a setting that `format` would ignore if heeding it would change the data, and otherwise
// warns of it.
void check_settings_to_read(const FileSpec& spec, FileFormat format, const ReadOptions& options);
// The same for a spec whose format is settled. `warn` may be empty.
void check_settings_to_write(const FileSpec& spec,
                             const std::function<void(const std::string&)>& warn);

}  // namespace perch
