#include "io/arrays/file_format.h"

#include <utility>

#include "core/base/text.h"

namespace perch {

std::optional<FileFormat> format_of_extension(std::string_view path) {
  const std::string lower = lower_case(path);
  for (const FormatInfo& info : file_formats) {
    for (const std::string_view extension : info.extensions) {
      if (!extension.empty() && lower.ends_with(extension)) return info.format;
    }
  }
  return std::nullopt;
}

std::optional<FileFormat> format_of_mark(std::string_view start) {
  using namespace std::string_view_literals;
  using enum FileFormat;
  for (const auto& [mark, format] : {std::pair("\x93NUMPY"sv, npy),
                                     {"\x89PNG"sv, png},
                                     {"II*\0"sv, tiff},
                                     {"MM\0*"sv, tiff},
                                     {"II+\0"sv, tiff},
                                     {"MM\0+"sv, tiff},
                                     {"\xFF\xD8\xFF"sv, jpeg},
                                     {"\x89HDF"sv, hdf5}}) {
    if (start.starts_with(mark)) return format;
  }
  for (const std::string_view mark : {"RIFF", "RIFX", "RF64"}) {
    if (start.starts_with(mark) && start.find("WAVE", 8) == 8) return wav;
  }
  return std::nullopt;
}

}  // namespace perch
