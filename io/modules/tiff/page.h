#pragma once
#include "io/modules/tiff/session.h"

namespace perch::modules {

// How the current page of a session is stored. A *block* is a strip or a tile, and a *band* is the
// rows of the page that one row of blocks covers.
struct TiffPage {
  // Refuses what cannot be read. With `keeps_indices`, a palette is not applied.
  TiffPage(const TiffSession& session, bool keeps_indices);

  // From then on, this describes one plane, and each of `layers` counts as a page.
  void split_planes();

  [[nodiscard]] Shape shape() const;
  [[nodiscard]] std::int64_t band_elements() const;

  // Checks that each block lies within the file. Returns the offset of the elements if they are
  // stored as they are, in one run, and otherwise 0.
  [[nodiscard]] std::int64_t check_blocks(const TiffSession& session) const;
  void decode_band(TiffSession& session, std::int64_t layer, std::int64_t band,
                   std::uint8_t* into) const;

  Type type = Type::u8;
  std::int64_t height, width, samples, bits;
  std::int64_t channels;  // differs from `samples` where a palette is applied
  std::int64_t planes, block_height, block_width;
  std::int64_t layers = 1;
  int photometric;
  const std::uint16_t* palette[3] = {};

 private:
  [[nodiscard]] std::int64_t block_row_bytes() const;
  void unpack_row(const std::uint8_t* from, std::int64_t pixels, std::uint8_t* into) const;
};

}  // namespace perch::modules
