#include "io/modules/tiff/description.h"

#include <charconv>

namespace perch::modules {
namespace {

constexpr std::string_view shape_key = "\"shape\": [";

// The positive number at the start of `text`, which it removes; otherwise 0.
std::int64_t take_number(std::string_view& text) {
  std::int32_t number = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  text.remove_prefix(end - text.data());
  return std::max(number, 0);
}

std::string_view text_after(std::string_view text, std::string_view key) {
  const std::size_t at = text.find(key);
  return at == std::string_view::npos ? "" : text.substr(at + key.size());
}

// 0 if it overflows.
std::int64_t page_count(const Shape& axes) {
  std::int64_t count = 1;
  for (const std::int64_t extent : axes) {
    if (__builtin_mul_overflow(count, extent, &count)) return 0;
  }
  return count;
}

DescribedShape imagej_shape(std::string_view description, const Shape& page) {
  const auto number = [&](std::string_view key) {
    std::string_view rest = text_after(description, key);
    return std::max<std::int64_t>(take_number(rest), 1);
  };
  const std::int64_t images = number("\nimages=");
  Shape axes{number("\nframes="), number("\nslices="), number("\nchannels=")};
  if (page_count(axes) != images) axes = {images};
  std::erase(axes, 1);
  axes.insert(axes.end(), page.begin(), page.end());
  return {axes, images};
}

// Of the first image. Its order of axes has the fastest first, as in "XYCZT".
DescribedShape ome_shape(std::string_view description, const Shape& page) {
  std::string_view pixels = text_after(description, "Pixels ");
  pixels = pixels.substr(0, pixels.find('>'));
  Shape axes;
  for (const char axis : text_after(pixels, "DimensionOrder=\"XY").substr(0, 3)) {
    std::string_view rest = text_after(pixels, std::string("Size") + axis + "=\"");
    const std::int64_t samples = axis == 'C' && page.size() == 3 ? page[2] : 1;
    axes.insert(axes.begin(), take_number(rest) / samples);
  }
  const std::int64_t pages = axes.empty() ? 0 : page_count(axes);
  std::erase(axes, 1);
  axes.insert(axes.end(), page.begin(), page.end());
  return {axes, pages};
}

bool is_ome(std::string_view description) {
  return description.find("openmicroscopy.org/Schemas/OME") != std::string_view::npos;
}

}  // namespace

bool has_planes_as_frames(std::string_view description, const Shape& planes) {
  return !is_from_imagej(description) && !is_ome(description) &&
         described_shape(description, planes).pages > 0;
}

bool is_from_imagej(std::string_view description) { return description.starts_with("ImageJ="); }

DescribedShape described_shape(std::string_view description, const Shape& page) {
  if (is_from_imagej(description)) return imagej_shape(description, page);
  if (is_ome(description)) return ome_shape(description, page);
  Shape whole;
  for (std::string_view rest = text_after(description, shape_key); !rest.empty();) {
    whole.push_back(take_number(rest));
    if (!rest.starts_with(", ")) break;
    rest.remove_prefix(2);
  }
  Shape with_channel = page;
  with_channel.push_back(1);
  for (const Shape& last : {page, with_channel}) {
    if (whole.size() >= last.size() && std::equal(last.rbegin(), last.rend(), whole.rbegin())) {
      return {whole, page_count({whole.begin(), whole.end() - std::ssize(last)})};
    }
  }
  return {};
}

std::string description_of(const Shape& shape) {
  std::string extents;
  for (const std::int64_t extent : shape) {
    extents += (extents.empty() ? "" : ", ") + std::to_string(extent);
  }
  return "{" + std::string(shape_key) + extents + "]}";
}

}  // namespace perch::modules
