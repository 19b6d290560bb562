#include <cstring>

#include "io/modules/tiff/description.h"
#include "io/modules/tiff/page.h"

namespace perch::modules {
namespace {

std::string page_text(const TiffPage& page) {
  return std::to_string(page.width) + " by " + std::to_string(page.height) + " pixels of " +
         (page.channels > 1 ? std::to_string(page.channels) + " " : "") +
         std::string(info_of(page.type).name);
}

class TiffReader final : public Reader {
 public:
  // "c" leaves a large strip in one piece.
  explicit TiffReader(const File& file)
      : session_(file.descriptor, "rc"),
        description_(session_.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, "")),
        page_(current_page()),
        page_shape_(page_.shape()) {
    type = page_.type;
    orientation = session_.field<std::uint16_t>(TIFFTAG_ORIENTATION, 1);
    std::uint32_t profile_bytes = 0;
    void* profile = nullptr;
    has_colour_profile =
        TIFFGetField(session_.tiff, TIFFTAG_ICCPROFILE, &profile_bytes, &profile) != 0;
    if (page_.photometric == PHOTOMETRIC_MINISWHITE) {
      warnings.emplace_back("the samples are read as they are stored, where 0 stands for white");
    }
    find_pages(file);
    settle_shape();
    check_size(type, shape, static_cast<double>(session_.cursor.size));
  }

  void read(std::int64_t first, std::int64_t count, void* into) override {
    const std::int64_t page_elements = product(page_shape_);
    for (auto* to = static_cast<std::uint8_t*>(into); count > 0;) {
      const Place& place = places_[is_one_run_ ? 0 : first / page_elements];
      const std::int64_t within = is_one_run_ ? first : first % page_elements;
      const std::int64_t wanted = is_one_run_ ? count : std::min(count, page_elements - within);
      const std::int64_t done = place.plain_offset != 0 ? read_plain(place, within, wanted, to)
                                                        : read_from_band(place, within, wanted, to);
      first += done;
      count -= done;
      to += done * size_of(type);
    }
  }

 private:
  struct Place {
    std::uint64_t directory;
    std::int64_t plain_offset;  // see `check_blocks`
    std::int64_t layer;
  };

  // In ImageJ, a palette only says how to show the measured values.
  [[nodiscard]] TiffPage current_page() const {
    TiffPage page(session_, is_from_imagej(description_));
    if (page.planes > 1 &&
        has_planes_as_frames(description_, {page.planes, page.height, page.width})) {
      page.split_planes();
    }
    return page;
  }

  void find_pages(const File& file) {
    TIFF* tiff = session_.tiff;
    for (std::int64_t number = 1;; ++number) {
      session_.forget_errors();
      const bool is_preview_or_mask = (session_.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) &
                                       (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0;
      if (number == 1 && is_preview_or_mask) {
        warnings.emplace_back(
            "the first page is marked as a preview, and is read; a full image below it, as in DNG, "
            "is not");
      }
      if (number == 1 || !is_preview_or_mask) {
        const TiffPage page = current_page();
        if (page.type != type || page.shape() != page_shape_) {
          throw Failure{"page " + std::to_string(number) + " has " + page_text(page) +
                        ", but page 1 has " + page_text(page_)};
        }
        const std::int64_t plain_offset = page.check_blocks(session_);
        for (std::int64_t layer = 0; layer < page.layers; ++layer) {
          places_.push_back({TIFFCurrentDirOffset(tiff), plain_offset, layer});
        }
      }
      if (TIFFLastDirectory(tiff) != 0) return check_last_link();
      if (std::max<std::int64_t>(number, std::ssize(places_)) >= limits::pages) {
        throw Failure{"the file is past the limit of " + std::to_string(limits::pages) + " pages"};
      }
      file.check_for_stop();
      if (TIFFReadDirectory(tiff) == 0) session_.fail("its pages form a loop");
    }
  }

  // libtiff takes a page for the last if the file ends before its link to the next.
  void check_last_link() {
    const bool is_big = TIFFIsBigTIFF(session_.tiff) != 0;
    const bool is_swapped = TIFFIsByteSwapped(session_.tiff) != 0;
    Cursor& cursor = session_.cursor;
    std::uint16_t entries = 0;
    const auto directory = static_cast<std::int64_t>(TIFFCurrentDirOffset(session_.tiff));
    cursor.seek(directory + (is_big && is_swapped ? 6 : 0), SEEK_SET);
    cursor.read(&entries, sizeof entries);
    if (is_swapped) TIFFSwabShort(&entries);
    if (directory + (is_big ? 16 + 20 * entries : 6 + 12 * entries) > cursor.size) {
      throw Failure{"the file is cut short: it ends within its list of pages"};
    }
  }

  void settle_shape() {
    const auto [described, pages] = described_shape(description_, page_shape_);
    const auto found = std::ssize(places_);
    const Place& first = places_[0];
    // Past 4 GB, ImageJ lists only the first page, and the pixels of the others follow its own.
    if (found == 1 && pages > 1 &&
        first.directory < static_cast<std::uint64_t>(first.plain_offset)) {
      const auto page_bytes = static_cast<std::int64_t>(product(page_shape_) * size_of(type));
      const std::int64_t room = session_.cursor.size - first.plain_offset;
      is_one_run_ = room / page_bytes >= pages;
      if (!is_one_run_ && room > page_bytes) {
        throw Failure{"the file is cut short: it holds " + std::to_string(room / page_bytes) +
                      " of its " + std::to_string(pages) + " pages"};
      }
    }
    if (is_one_run_ || pages == found) {
      shape = described;
      return;
    }
    if (pages > found) {
      warnings.push_back("the file's description speaks of " + std::to_string(pages) +
                         " pages, but it has " + std::to_string(found));
    }
    shape = page_shape_;
    if (found > 1) shape.insert(shape.begin(), found);
  }

  std::int64_t read_plain(const Place& place, std::int64_t first, std::int64_t count,
                          std::uint8_t* into) {
    const auto element = static_cast<std::int64_t>(size_of(type));
    session_.forget_errors();
    session_.cursor.seek(place.plain_offset + first * element, SEEK_SET);
    if (session_.cursor.read(into, count * element) < count * element) {
      session_.fail("it is cut short");
    }
    if (TIFFIsByteSwapped(session_.tiff) == 0) return count;
    if (element == 2) TIFFSwabArrayOfShort(reinterpret_cast<std::uint16_t*>(into), count);
    if (element == 4) TIFFSwabArrayOfLong(reinterpret_cast<std::uint32_t*>(into), count);
    if (element == 8) TIFFSwabArrayOfLong8(reinterpret_cast<std::uint64_t*>(into), count);
    return count;
  }

  void turn_to(const Place& place) {
    open_place_ = nullptr;
    band_number_ = -1;
    session_.forget_errors();
    if (TIFFSetSubDirectory(session_.tiff, place.directory) == 0) session_.fail("a page is lost");
    page_ = current_page();
    if (page_.type != type || page_.shape() != page_shape_) session_.fail("it has changed");
    open_place_ = &place;
  }

  // Stops at the end of a band. It keeps one that it gives only a part of, for the next call.
  std::int64_t read_from_band(const Place& place, std::int64_t first, std::int64_t count,
                              std::uint8_t* into) {
    if (open_place_ != &place) turn_to(place);
    const std::int64_t band = first / page_.band_elements();
    const std::int64_t start = band * page_.band_elements();
    const std::int64_t length = std::min(page_.band_elements(), product(page_shape_) - start);
    count = std::min(count, start + length - first);
    if (count == length) {
      page_.decode_band(session_, place.layer, band, into);
      return count;
    }
    if (band_number_ != band) {
      band_number_ = -1;
      band_.reset();
      band_.reset(new std::uint8_t[length * size_of(type)]);
      page_.decode_band(session_, place.layer, band, band_.get());
      band_number_ = band;
    }
    std::memcpy(into, &band_[(first - start) * size_of(type)], count * size_of(type));
    return count;
  }

  TiffSession session_;
  std::string description_;
  TiffPage page_;  // at `open_place_`, once there is one
  Shape page_shape_;
  std::vector<Place> places_;
  bool is_one_run_ = false;
  const Place* open_place_ = nullptr;
  std::unique_ptr<std::uint8_t[]> band_;
  std::int64_t band_number_ = -1;
};

}  // namespace

std::unique_ptr<Reader> open_tiff(const File& file) { return std::make_unique<TiffReader>(file); }

}  // namespace perch::modules
