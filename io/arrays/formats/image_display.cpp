#include "io/arrays/formats/image_display.h"

#include <algorithm>

#include "core/base/text.h"

namespace perch {
namespace {

// 0 past the end.
std::uint32_t unsigned_at(std::string_view bytes, std::size_t at, std::size_t size,
                          bool big_endian = true) {
  std::uint32_t value = 0;
  for (std::size_t byte = 0; byte < size && at + size <= bytes.size(); ++byte) {
    value =
        value << 8U | static_cast<unsigned char>(bytes[at + (big_endian ? byte : size - 1 - byte)]);
  }
  return value;
}

// Whether the numbers of a chunk, in hundred-thousandths, are within a hundredth of `expected`.
bool holds_about(std::string_view chunk, std::initializer_list<std::uint32_t> expected) {
  std::size_t at = 0;
  for (const std::uint32_t number : expected) {
    const std::uint32_t found = unsigned_at(chunk, 4 * at++, 4);
    if (found + 1000 < number || found > number + 1000) return false;
  }
  return true;
}

}  // namespace

// Exif data is a TIFF header, and a directory of entries of 12 bytes.
std::uint32_t exif_orientation(std::string_view exif) {
  constexpr std::uint32_t orientation_tag = 0x112;
  if (exif.starts_with("Exif") && exif.size() > 6) exif.remove_prefix(6);
  const bool big_endian = exif.starts_with("MM");
  const std::size_t directory = unsigned_at(exif, 4, 4, big_endian);
  const std::size_t end =
      directory + 2 + std::size_t{12} * unsigned_at(exif, directory, 2, big_endian);
  for (std::size_t entry = directory + 2; entry < std::min(end, exif.size()); entry += 12) {
    if (unsigned_at(exif, entry, 2, big_endian) == orientation_tag)
      return unsigned_at(exif, entry + 8, 2, big_endian);
  }
  return 1;
}

void warn_of_losses(const ImageDisplay& display, const std::string& path,
                    const ReadOptions& options) {
  if (display.is_animated) {
    warn_about(options, path, "the image is animated, and only its first frame is read");
  }
  if (display.orientation >= 2 && display.orientation <= 8) {
    warn_about(options, path,
               fmt::format("the Exif orientation {} is not applied or kept: the pixels are read as "
                           "they are stored, without the rotation or mirroring that a viewer shows",
                           display.orientation));
  }
  if (display.has_colour_profile && options.is_for_image) {
    warn_about(options, path,
               "the image has a colour profile or gamma that the output does not keep, so its "
               "colours may look different");
  }
}

ImageDisplay display_of_png(std::string_view bytes) {
  ImageDisplay display;
  // After the signature, each chunk has a length, a kind, its data and a checksum.
  for (std::size_t at = 8; at + 12 <= bytes.size();
       at += 12 + std::size_t{unsigned_at(bytes, at, 4)}) {
    const std::string_view kind = bytes.substr(at + 4, 4);
    const std::string_view data = bytes.substr(at + 8, unsigned_at(bytes, at, 4));
    if (kind == "IEND") break;
    if (kind == "fdAT") display.is_animated = true;
    if (kind == "eXIf") display.orientation = exif_orientation(data);
    if (kind == "iCCP" || kind == "cICP" || (kind == "gAMA" && !holds_about(data, {45455})) ||
        (kind == "cHRM" &&
         !holds_about(data, {31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000})))
      display.has_colour_profile = true;
  }
  return display;
}

}  // namespace perch
