#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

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
};

// "path[:columns][:setting=value]..."
struct FileSpec {
  std::string path;
  std::string columns;
  std::optional<FileFormat> format;  // from the `format` setting, or else the extension
  CsvSettings csv;
  // Of a raw file. The first extent may be -1, for as many as there are.
  std::optional<Type> type;
  std::optional<Dims> shape;
};

// A path may itself hold colons: the name of an existing file is never split.
[[nodiscard]] FileSpec parse_file_spec(std::string_view spec);

}  // namespace perch
