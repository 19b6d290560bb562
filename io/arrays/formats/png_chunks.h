#pragma once
#include <cstdint>
#include <string_view>

namespace perch {

// What a PNG file says of how to show its pixels.
struct PngDisplay {
  bool is_animated = false;
  std::uint32_t orientation = 1;    // as Exif numbers it: 2 to 8 turn or mirror the image
  bool has_colour_profile = false;  // or a gamma or primaries other than sRGB's
};

// libpng passes over animation, and does not look into Exif data.
[[nodiscard]] PngDisplay display_of_png(std::string_view bytes);

}  // namespace perch
