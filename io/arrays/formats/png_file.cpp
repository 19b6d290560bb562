#include "io/arrays/formats/png_file.h"

#include <png.h>

#include <csetjmp>
#include <cstdio>
#include <exception>
#include <new>
#include <vector>

#include "core/base/limits.h"
#include "core/base/system/stop.h"
#include "core/base/text.h"
#include "io/arrays/formats/image_display.h"
#include "io/file/file_error.h"
#include "perch/error.hpp"

namespace perch {
namespace {

constexpr std::int64_t best_deflate_ratio = 1032;
constexpr double additions_a_pixel = 100;  // to unpack it

// One use of libpng, which reports errors by longjmp.
class PngSession {
 public:
  enum class Mode { read, write };

  PngSession(Mode mode, const std::string& path) : mode_(mode), path_(path) {
    const auto create = mode == Mode::read ? png_create_read_struct : png_create_write_struct;
    png = create(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, png_const_charp) {});
    if (png == nullptr) throw std::bad_alloc();
    info = png_create_info_struct(png);
  }
  PngSession(const PngSession&) = delete;
  PngSession& operator=(const PngSession&) = delete;
  ~PngSession() {
    if (mode_ == Mode::read) {
      png_destroy_read_struct(&png, &info, nullptr);
    } else {
      png_destroy_write_struct(&png, &info);
    }
  }

  // Runs calls to libpng, and throws its error. `calls` must own nothing that has a destructor.
  template <class Calls>
  void run(const Calls& calls) {
    if (setjmp(png_jmpbuf(png)) == 0) return calls();
    if (failure) std::rethrow_exception(failure);
    if (mode_ == Mode::read) fail_in(path_, fmt::format("the PNG file is damaged: {}", message_));
    throw Error(Error::Kind::machine, Error::Place{.file = path_},
                fmt::format("cannot write the PNG file: {}", message_));
  }

  png_structp png = nullptr;
  png_infop info = nullptr;
  std::exception_ptr failure;  // of a callback, which must not throw through libpng

 private:
  static void on_error(png_structp png, png_const_charp message) {
    auto& session = *static_cast<PngSession*>(png_get_error_ptr(png));
    std::string_view(message).copy(session.message_, sizeof session.message_ - 1);
    png_longjmp(png, 1);
  }

  Mode mode_;
  const std::string& path_;
  char message_[200] = {};
};

void take_png_bytes(png_structp png, png_bytep destination, std::size_t bytes) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (rest.size() < bytes) png_error(png, "it is cut short");
  rest.remove_prefix(rest.copy(reinterpret_cast<char*>(destination), bytes));
}

void put_png_bytes(png_structp png, png_bytep source, std::size_t bytes) {
  auto& session = *static_cast<PngSession*>(png_get_error_ptr(png));
  try {
    static_cast<OutputFile*>(png_get_io_ptr(png))->write({reinterpret_cast<char*>(source), bytes});
  } catch (...) {
    session.failure = std::current_exception();
  }
  if (session.failure) png_error(png, "writing failed");
}

void check_image_size(const std::string& path, std::int64_t height, std::int64_t width) {
  if (height > limits::image_side || width > limits::image_side ||
      height * width > limits::image_pixels) {
    fail_in(path,
            fmt::format("an image of {} by {} pixels is past the limit of {} a side and {} in all",
                        width, height, limits::image_side, limits::image_pixels));
  }
}

png_bytep image_row(const Array& image, std::int64_t row) {
  const std::size_t row_bytes = image.size() / image.shape()[0] * size_of(image.type());
  return static_cast<png_bytep>(image.view().data) + row * row_bytes;
}

}  // namespace

Array read_png(InputFile& file, const ReadOptions& options) {
  if (file.peek(png_magic.size()) != png_magic) {
    fail_in(file.path(), file.peek(1).empty() ? "the file is empty"
                                              : "this is not a PNG file: it lacks the signature");
  }
  const std::string bytes = file.read_rest();
  std::string_view rest = bytes;
  PngSession session(PngSession::Mode::read, file.path());
  png_structp png = session.png;
  png_infop info = session.info;
  session.run([&] {
    png_set_read_fn(png, &rest, take_png_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    // Skips text and colour profiles, which can unpack to any size.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(png, info);
  });
  const std::int64_t height = png_get_image_height(png, info);
  const std::int64_t width = png_get_image_width(png, info);
  check_image_size(file.path(), height, width);
  if (height * png_get_rowbytes(png, info) > best_deflate_ratio * bytes.size()) {
    fail_in(file.path(),
            fmt::format("the PNG file is damaged: {} bytes cannot hold {} by {} pixels",
                        bytes.size(), width, height));
  }
  int passes = 1;
  session.run([&] {
    png_set_expand(png);
    png_set_swap(png);
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
  });
  Dims shape{height, width};
  if (const int channels = png_get_channels(png, info); channels > 1) shape.push_back(channels);
  check_table_entries(options, file.path(), shape);
  Array image(png_get_bit_depth(png, info) == 16 ? Type::u16 : Type::u8, shape);
  session.run([&] {
    for (std::int64_t row = 0; row < passes * height; ++row) {
      check_for_stop(additions_a_pixel * static_cast<double>(width));
      png_read_row(png, image_row(image, row % height), nullptr);
    }
    png_read_end(png, nullptr);
  });
  warn_of_losses(display_of_png(bytes), file.path(), options);
  return image;
}

void check_png_array(const std::string& path, const std::string& name, const Array& array) {
  const Dims& shape = array.shape();
  if (array.type() != Type::u8 && array.type() != Type::u16 && array.type() != Type::boolean) {
    fail_in(path,
            fmt::format("a PNG file holds u8 or u16, but {} is {}", quote(name), array.type()),
            fmt::format("for values from 0 to 1, write u8(rint({} * 255)); or save a .npy file.",
                        name));
  }
  if (array.size() == 0 || (shape.size() != 2 && (shape.size() != 3 || shape[2] > 4))) {
    fail_in(path,
            fmt::format("{} has the shape {}, which is not that of an image", quote(name), shape),
            "an image is (height, width) or (height, width, 1 to 4 channels), and not empty.");
  }
  check_image_size(path, shape[0], shape[1]);
}

void write_png(OutputFile& file, const Array& array) {
  constexpr int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                  PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  constexpr int quick_compression = 3;
  const Dims& shape = array.shape();
  const std::int64_t channels = shape.size() == 3 ? shape[2] : 1;
  std::vector<png_byte> mask_row(array.type() == Type::boolean ? shape[1] * channels : 0);
  PngSession session(PngSession::Mode::write, file.path());
  png_structp png = session.png;
  session.run([&] {
    png_set_write_fn(png, &file, put_png_bytes, [](png_structp) {});
    png_set_compression_level(png, quick_compression);
    png_set_IHDR(png, session.info, shape[1], shape[0], array.type() == Type::u16 ? 16 : 8,
                 colour_types[channels - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, session.info);
    png_set_swap(png);
    for (std::int64_t row = 0; row < shape[0]; ++row) {
      png_bytep samples = image_row(array, row);
      for (std::size_t at = 0; at < mask_row.size(); ++at)
        mask_row[at] = samples[at] != 0 ? 255 : 0;
      png_write_row(png, mask_row.empty() ? samples : mask_row.data());
    }
    png_write_end(png, nullptr);
  });
}

}  // namespace perch
