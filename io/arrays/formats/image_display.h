#pragma once
#include <cstdint>
#include <string_view>

#include "io/arrays/read_options.h"

namespace perch {

// What an image file says of how to show its pixels.
struct ImageDisplay {
  bool is_animated = false;
  std::uint32_t orientation = 1;    // as Exif numbers it: 2 to 8 turn or mirror the image
  bool has_colour_profile = false;  // or a gamma or primaries other than sRGB's
};

// libpng passes over animation, and does not look into Exif data.
[[nodiscard]] ImageDisplay display_of_png(std::string_view bytes);

[[nodiscard]] std::uint32_t exif_orientation(std::string_view exif);

// Only the pixels are read, so this warns of what would make them look different.
void warn_of_losses(const ImageDisplay& display, const std::string& path,
                    const ReadOptions& options);

}  // namespace perch
