#include "io/modules/tiff/page.h"

#include <cstring>

namespace perch::modules {
namespace {

using Short = std::uint16_t;
using Long = std::uint32_t;

[[noreturn]] void refuse(const std::string& what) {
  throw Failure{"a TIFF file with " + what + " is not supported"};
}

Type sample_type(int format, std::int64_t bits) {
  const bool is_unsigned = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID;
  if (is_unsigned && bits >= 1 && bits <= 16) {
    return bits == 1 ? Type::boolean : bits <= 8 ? Type::u8 : Type::u16;
  }
  if (format > SAMPLEFORMAT_VOID) refuse("complex samples");
  const TypeKind kind = is_unsigned                  ? TypeKind::unsigned_integer
                        : format == SAMPLEFORMAT_INT ? TypeKind::signed_integer
                                                     : TypeKind::floating;
  const std::optional<Type> type = type_with(kind, bits % 8 == 0 ? bits / 8 : 0);
  if (!type) refuse("such samples of " + std::to_string(bits) + " bits");
  return *type;
}

// Samples that do not fill whole bytes are packed from the highest bit down.
Short packed_sample(const std::uint8_t* row, std::int64_t index, std::int64_t bits) {
  const std::int64_t end = (index + 1) * bits;
  Long window = 0;
  for (std::int64_t byte = index * bits / 8; byte * 8 < end; ++byte) {
    window = window << 8U | row[byte];
  }
  return window >> (-end & 7) & ((1U << bits) - 1);
}

}  // namespace

TiffPage::TiffPage(const TiffSession& session, bool keeps_indices)
    : height(session.field<Long>(TIFFTAG_IMAGELENGTH)),
      width(session.field<Long>(TIFFTAG_IMAGEWIDTH)),
      samples(session.field<Short>(TIFFTAG_SAMPLESPERPIXEL, 1)),
      bits(session.field<Short>(TIFFTAG_BITSPERSAMPLE, 1)),
      channels(samples),
      planes(session.field<Short>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? samples : 1),
      block_height(std::min<std::int64_t>(session.field(TIFFTAG_ROWSPERSTRIP, UINT32_MAX), height)),
      block_width(width),
      photometric(session.field<Short>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK)) {
  TIFF* tiff = session.tiff;
  if (TIFFIsTiled(tiff) != 0) {
    block_height = session.field<Long>(TIFFTAG_TILELENGTH);
    block_width = session.field<Long>(TIFFTAG_TILEWIDTH);
  }
  if (std::min({height, width, samples, block_height, block_width}) == 0) {
    session.fail("a page has no pixels");
  }
  if (std::max(height, width) > limits::image_side) {
    throw Failure{"an image of " + std::to_string(width) + " by " + std::to_string(height) +
                  " pixels is past the limit of " + std::to_string(limits::image_side) + " a side"};
  }
  type = sample_type(session.field<Short>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT), bits);
  const auto compression = session.field<Short>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  if (TIFFIsCODECConfigured(compression) == 0) refuse("compression " + std::to_string(compression));
  if (session.field<Long>(TIFFTAG_IMAGEDEPTH) > 1) refuse("a volume in one page");
  if (photometric == PHOTOMETRIC_YCBCR && compression == COMPRESSION_JPEG && planes == 1) {
    TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  } else if (photometric == PHOTOMETRIC_YCBCR || photometric == PHOTOMETRIC_LOGL ||
             photometric == PHOTOMETRIC_LOGLUV) {
    refuse("YCbCr or LogLuv colours");
  }
  if (photometric == PHOTOMETRIC_PALETTE && !keeps_indices && samples == 1 && bits <= 8 &&
      TIFFGetField(tiff, TIFFTAG_COLORMAP, &palette[0], &palette[1], &palette[2]) != 0) {
    type = Type::u8;
    channels = 3;
  }
  const auto stored = static_cast<double>(session.cursor.size);
  check_size(type, shape(), stored);
  check_size(type, {block_height, block_width, samples}, stored);
}

void TiffPage::split_planes() {
  layers = planes;
  samples = channels = planes = 1;
}

Shape TiffPage::shape() const {
  return channels > 1 ? Shape{height, width, channels} : Shape{height, width};
}

std::int64_t TiffPage::band_elements() const {
  return std::min(block_height, height) * width * channels;
}

std::int64_t TiffPage::block_row_bytes() const {
  return (block_width * (samples / planes) * bits + 7) / 8;
}

std::int64_t TiffPage::check_blocks(const TiffSession& session) const {
  TIFF* tiff = session.tiff;
  const bool is_tiled = TIFFIsTiled(tiff) != 0;
  bool is_plain = !is_tiled && planes * layers == 1 && channels == samples &&
                  bits == static_cast<std::int64_t>(8 * size_of(type)) &&
                  session.field<Short>(TIFFTAG_COMPRESSION, COMPRESSION_NONE) == COMPRESSION_NONE &&
                  session.field<Short>(TIFFTAG_FILLORDER) != FILLORDER_LSB2MSB;
  const std::uint64_t start = TIFFGetStrileOffset(tiff, 0);
  const std::uint64_t size = session.cursor.size;
  const Long blocks = is_tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
  for (Long block = 0; block < blocks; ++block) {
    const std::uint64_t offset = TIFFGetStrileOffset(tiff, block);
    const std::uint64_t bytes = TIFFGetStrileByteCount(tiff, block);
    if (offset == 0 || bytes == 0) session.fail("a part of a page is missing");
    if (offset > size || bytes > size - offset) {
      throw Failure{"the file is cut short: it ends within the pixels of a page"};
    }
    const std::int64_t top = block * block_height;
    const std::uint64_t needed = std::min(block_height, height - top) * block_row_bytes();
    is_plain = is_plain && offset == start + top * block_row_bytes() && bytes >= needed;
  }
  return is_plain ? static_cast<std::int64_t>(start) : 0;
}

// From a row of a block, which holds all samples of each pixel or one plane's.
void TiffPage::unpack_row(const std::uint8_t* from, std::int64_t pixels, std::uint8_t* into) const {
  const std::size_t element = size_of(type);
  const bool is_packed = bits % 8 != 0;
  const std::int64_t count = pixels * (samples / planes);
  if (planes == 1 && !is_packed && channels == samples) {
    std::memcpy(into, from, count * element);
    return;
  }
  for (std::int64_t at = 0; at < count; ++at) {
    if (channels != samples) {
      const Short index = packed_sample(from, at, bits);
      for (const Short* colour : palette) *into++ = colour[index] >> 8U;
    } else if (is_packed) {
      const Short sample = packed_sample(from, at, bits);
      std::memcpy(into + at * planes * element, &sample, std::min(element, sizeof sample));
    } else {
      std::memcpy(into + at * planes * element, from + at * element, element);
    }
  }
}

void TiffPage::decode_band(TiffSession& session, std::int64_t layer, std::int64_t band,
                           std::uint8_t* into) const {
  TIFF* tiff = session.tiff;
  const bool is_tiled = TIFFIsTiled(tiff) != 0;
  const std::int64_t top = band * block_height;
  const std::int64_t rows = std::min(block_height, height - top);
  const std::int64_t bytes = (is_tiled ? block_height : rows) * block_row_bytes();
  const std::unique_ptr<std::uint8_t[]> block(new std::uint8_t[bytes]);
  session.forget_errors();
  for (std::int64_t plane = 0; plane < planes; ++plane) {
    for (std::int64_t left = 0; left < width; left += block_width) {
      const tmsize_t decoded =
          is_tiled ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, layer + plane),
                                         &block[0], bytes)
                   : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, layer + plane),
                                          &block[0], bytes);
      if (decoded != bytes || session.has_error()) session.fail("a page cannot be decoded");
      for (std::int64_t row = 0; row < rows; ++row) {
        unpack_row(&block[row * block_row_bytes()], std::min(block_width, width - left),
                   into + ((row * width + left) * channels + plane) * size_of(type));
      }
    }
  }
}

}  // namespace perch::modules
