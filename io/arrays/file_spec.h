#pragma once
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "io/arrays/file_format.h"
#include "io/arrays/read_options.h"
#include "perch/view.hpp"

namespace perch {

inline constexpr int default_sample_rate = 44100;
inline constexpr int default_jpeg_quality = 95;

// What the user says of a CSV file. Whatever is unset is worked out from the file.
struct CsvSettings {
  char delimiter = 0;         // ' ' stands for any run of spaces and tabs
  char decimal = 0;           // '.' or ','
  std::optional<int> skip;    // lines above the table
  std::optional<int> header;  // rows of names
  std::optional<int> footer;  // rows below the data
  std::optional<bool> key;    // whether the column's cells are names, which are read as numbers

  bool operator==(const CsvSettings&) const = default;
};

// "path[:columns][:setting=value]..."
struct FileSpec {
  std::string path;
  std::string columns;               // or the dataset of an HDF5 file
  std::optional<FileFormat> format;  // from the `format` setting, or else the extension
  bool is_format_given = false;      // by the setting
  std::string encoding;              // of a text file, as iconv names it
  CsvSettings csv;
  // Of a raw file. The first extent may be -1, for as many as there are.
  std::optional<Type> type;
  std::optional<Dims> shape;
  std::optional<std::int64_t> offset;
  std::optional<bool> is_big_endian;
  bool is_stack = false;           // the path is a pattern, whose files are the frames of one array
  std::optional<int> sample_rate;  // of a WAV file to write
  std::optional<int> quality;      // of a JPEG file to write
};

// A path may itself hold colons: the name of an existing file is never split. Of two settings
// with one key, the later counts.
[[nodiscard]] FileSpec parse_file_spec(std::string_view spec);

// `spec` as if its name ended in `settings`, such as ":skip=2:header=yes".
[[nodiscard]] FileSpec with_settings(FileSpec spec, std::string_view settings);

}  // namespace perch
