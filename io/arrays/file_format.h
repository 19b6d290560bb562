#pragma once
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace perch {

enum class FileFormat : std::uint8_t { npy, csv, png, cube, raw, tiff, jpeg, hdf5, wav };

struct FormatInfo {
  FileFormat format;
  std::string_view name;    // in the setting `format`, and in the name of its module
  std::string_view phrase;  // in messages
  std::array<std::string_view, 4> extensions;
  std::string_view package{};  // Debian's, which its module needs; none for a built-in format
};

// In the order of FileFormat.
inline constexpr FormatInfo file_formats[] = {
    {FileFormat::npy, "npy", "a .npy file", {".npy"}},
    {FileFormat::csv, "csv", "a CSV file", {".csv", ".tsv", ".txt"}},
    {FileFormat::png, "png", "a PNG file", {".png"}},
    {FileFormat::cube, "cube", "a .cube file", {".cube"}},
    {FileFormat::raw, "raw", "a raw file", {".raw", ".bin"}},
    {FileFormat::tiff, "tiff", "a TIFF file", {".tif", ".tiff"}, "libtiff-dev"},
    {FileFormat::jpeg, "jpeg", "a JPEG file", {".jpg", ".jpeg"}, "libjpeg-dev"},
    {FileFormat::hdf5, "hdf5", "an HDF5 file", {".h5", ".hdf5", ".nxs", ".hdf"}, "libhdf5-dev"},
    {FileFormat::wav, "wav", "a WAV file", {".wav"}, "libsndfile1-dev"}};

constexpr const FormatInfo& info_of(FileFormat format) {
  return file_formats[static_cast<std::size_t>(format)];
}

constexpr bool has_module(std::optional<FileFormat> format) {
  return format && !info_of(*format).package.empty();
}

[[nodiscard]] std::optional<FileFormat> format_of_extension(std::string_view path);

// By the mark in a file's first `format_mark_bytes`, which the binary formats have.
inline constexpr std::size_t format_mark_bytes = 12;
[[nodiscard]] std::optional<FileFormat> format_of_mark(std::string_view start);

}  // namespace perch
