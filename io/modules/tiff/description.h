#pragma once
#include <string_view>

#include "io/modules/module.h"

// The text that ImageJ, OME and tifffile put in the first page, which says how the pages form axes.
namespace perch::modules {

[[nodiscard]] bool is_from_imagej(std::string_view description);

struct DescribedShape {
  Shape whole;
  std::int64_t pages = 0;  // 0 if the text gives no shape that is made of such pages
};

[[nodiscard]] DescribedShape described_shape(std::string_view description, const Shape& page);

// tifffile stores three or four frames as the planes of a colour image, and notes their shape.
[[nodiscard]] bool has_planes_as_frames(std::string_view description, const Shape& planes);

// As tifffile writes it.
[[nodiscard]] std::string description_of(const Shape& shape);

}  // namespace perch::modules
