#include "io/modules/tiff/description.h"
#include "io/modules/tiff/session.h"

namespace perch::modules {
namespace {

// An array as pages. A last axis of up to four is that of the channels.
struct Pages {
  explicit Pages(const Shape& shape) {
    const bool has_channels = shape.size() > 2 && shape.back() <= 4;
    const std::size_t rows_axis = shape.size() - (has_channels ? 3 : 2);
    height = shape[rows_axis];
    width = shape[rows_axis + 1];
    channels = has_channels ? shape.back() : 1;
    count = product(shape) / product(shape, rows_axis);
  }

  std::int64_t count, height, width, channels;
};

void set_fields(TIFF* tiff, Type type, const Pages& pages, std::int64_t strip_rows) {
  const TypeKind kind = info_of(type).kind;
  const auto set = [&](ttag_t tag, std::int64_t value) {
    TIFFSetField(tiff, tag, static_cast<std::uint32_t>(value));
  };
  set(TIFFTAG_IMAGELENGTH, pages.height);
  set(TIFFTAG_IMAGEWIDTH, pages.width);
  set(TIFFTAG_SAMPLESPERPIXEL, pages.channels);
  set(TIFFTAG_BITSPERSAMPLE, static_cast<std::int64_t>(8 * size_of(type)));
  set(TIFFTAG_SAMPLEFORMAT, kind == TypeKind::floating         ? SAMPLEFORMAT_IEEEFP
                            : kind == TypeKind::signed_integer ? SAMPLEFORMAT_INT
                                                               : SAMPLEFORMAT_UINT);
  set(TIFFTAG_PHOTOMETRIC, pages.channels >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  set(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  set(TIFFTAG_ROWSPERSTRIP, strip_rows);
  const std::uint16_t alpha = EXTRASAMPLE_UNASSALPHA;
  if (pages.channels % 2 == 0) TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &alpha);
}

}  // namespace

const char* why_not_tiff(Type type, const Shape& shape) {
  if (!is_standard(type)) return "a TIFF file holds integers, f16, f32 or f64";
  if (shape.size() < 2 || product(shape) == 0) {
    return "a TIFF file holds images, which have two axes or more and are not empty";
  }
  const Pages pages(shape);
  if (std::max(pages.height, pages.width) > limits::image_side || pages.count > limits::pages) {
    return "a TIFF file has at most a million pages, and a million pixels a side";
  }
  return nullptr;
}

std::int64_t lay_out_tiff(const File& file, Type type, const Shape& shape) {
  constexpr std::int64_t strip_bytes = 1 << 18;
  constexpr std::int64_t most_directory_bytes = 512;
  constexpr std::int64_t most_classic_bytes = 0xFF000000;  // with room for the lists of strips
  const Pages pages(shape);
  const auto row_bytes = static_cast<std::int64_t>(pages.width * pages.channels * size_of(type));
  const std::int64_t page_bytes = pages.height * row_bytes;
  const auto strip_rows = std::clamp<std::int64_t>(strip_bytes / row_bytes, 1, pages.height);
  const bool is_big = pages.count * (page_bytes + most_directory_bytes) > most_classic_bytes;
  TiffSession session(file.descriptor, is_big ? "w8" : "w");
  session.cursor.gap.resize(strip_rows * row_bytes);
  // libtiff adds everything at the end of the file. It is told of two ends, so that the pixels of
  // all pages form one run, ahead of the directories.
  std::int64_t& end = session.cursor.size;
  const std::int64_t start = end;
  std::int64_t end_of_directories = start + pages.count * page_bytes;
  for (std::int64_t page = 0; page < pages.count; ++page) {
    file.check_for_stop();
    set_fields(session.tiff, type, pages, strip_rows);
    if (page == 0) {
      TIFFSetField(session.tiff, TIFFTAG_IMAGEDESCRIPTION, description_of(shape).c_str());
    }
    end = start + page * page_bytes;
    for (std::int64_t top = 0; top < pages.height; top += strip_rows) {
      const std::int64_t bytes = std::min(strip_rows, pages.height - top) * row_bytes;
      if (TIFFWriteRawStrip(session.tiff, top / strip_rows, session.cursor.gap.data(), bytes) < 0) {
        session.fail("a strip was refused");
      }
    }
    end = end_of_directories;
    if (TIFFWriteDirectory(session.tiff) == 0) session.fail("a page was refused");
    end_of_directories = end;
  }
  return start;
}

}  // namespace perch::modules
