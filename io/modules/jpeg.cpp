// JPEG files, through libjpeg.
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csetjmp>
#include <cstdio>
#include <string_view>

#include "io/modules/module.h"

// These need <cstdio> first, and the second needs the first.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace perch::modules {
namespace {

// One use of libjpeg, which would print its messages and exit on an error.
template <class State>
class JpegSession {
 public:
  JpegSession(int descriptor, const char* mode)
      : stream(::fdopen(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0), mode)) {
    if (stream == nullptr) throw Failure{"", "", errno};
    state.err = jpeg_std_error(&errors_);
    state.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
  }
  JpegSession(const JpegSession&) = delete;
  JpegSession& operator=(const JpegSession&) = delete;
  ~JpegSession() {
    jpeg_destroy(reinterpret_cast<j_common_ptr>(&state));
    std::fclose(stream);
  }

  // Runs calls to libjpeg, and throws its error. `calls` must own nothing that has a destructor.
  template <class Calls>
  void run(const char* failing, const Calls& calls) {
    if (setjmp(exit_) == 0) return calls();
    const int cause = std::ferror(stream) != 0 ? errno : 0;
    throw Failure{std::string(failing) + ": " + message_, "", cause};
  }

  State state{};
  std::FILE* stream;
  char warning[JMSG_LENGTH_MAX] = {};

 private:
  static void on_error(j_common_ptr common) {
    auto& session = *static_cast<JpegSession*>(common->client_data);
    common->err->format_message(common, session.message_);
    std::longjmp(session.exit_, 1);
  }

  // After most of its warnings, libjpeg would make up the pixels that it cannot read.
  static void on_message(j_common_ptr common, int level) {
    if (level >= 0) return;
    const int code = common->err->msg_code;
    if (code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR && code != JWRN_ADOBE_XFORM &&
        code != JWRN_NOT_SEQUENTIAL) {
      on_error(common);
    }
    common->err->format_message(common, static_cast<JpegSession*>(common->client_data)->warning);
  }

  jpeg_error_mgr errors_{};
  std::jmp_buf exit_{};
  char message_[JMSG_LENGTH_MAX] = {};
};

// Gives whole rows, in order.
class JpegReader final : public Reader {
 public:
  explicit JpegReader(const File& file) : session_(file.descriptor, "rb") {
    jpeg_decompress_struct& state = session_.state;
    const off_t bytes = ::lseek(file.descriptor, 0, SEEK_END);
    ::lseek(file.descriptor, 0, SEEK_SET);
    session_.run(damaged, [&] {
      jpeg_create_decompress(&state);
      jpeg_stdio_src(&state, session_.stream);
      jpeg_save_markers(&state, exif_marker, 0xFFFF);
      jpeg_save_markers(&state, profile_marker, 16);
      jpeg_read_header(&state, TRUE);
    });
    progress_.progress_monitor = limit_scans;
    state.progress = &progress_;
    shape = {state.image_height, state.image_width};
    if (state.num_components > 1) shape.push_back(state.num_components);
    granule = product(shape, 1);
    check_size(type, shape, static_cast<double>(bytes));
    if (shape[0] * shape[1] > limits::image_pixels) {
      throw Failure{"the image is past the limit of " + std::to_string(limits::image_pixels) +
                    " pixels"};
    }
    read_markers();
  }

  void read(std::int64_t first, std::int64_t count, void* into) override {
    jpeg_decompress_struct& state = session_.state;
    auto* const samples = static_cast<JSAMPLE*>(into);
    const bool is_last = first + count == product(shape);
    session_.run(damaged, [&] {
      if (first == 0) jpeg_start_decompress(&state);
      for (JSAMPROW row = samples; row < samples + count; row += granule) {
        jpeg_read_scanlines(&state, &row, 1);
      }
      if (is_last) jpeg_finish_decompress(&state);
    });
    // Such files hold the lack of each ink.
    if (state.out_color_space == JCS_CMYK) {
      for (std::int64_t at = 0; at < count; ++at) samples[at] = MAXJSAMPLE - samples[at];
    }
    if (is_last && session_.warning[0] != 0) warnings.emplace_back(session_.warning);
  }

 private:
  static constexpr const char* damaged = "the JPEG file is damaged or not supported";
  static constexpr int exif_marker = JPEG_APP0 + 1;
  static constexpr int profile_marker = JPEG_APP0 + 2;

  // Each scan of a progressive file may take a few bytes, and a pass over the whole image.
  static void limit_scans(j_common_ptr common) {
    if (reinterpret_cast<j_decompress_ptr>(common)->input_scan_number > limits::jpeg_scans) {
      ERREXIT1(common, JERR_BAD_SCAN_SCRIPT, limits::jpeg_scans + 1);
    }
  }

  void read_markers() {
    constexpr std::string_view exif_mark("Exif\0\0", 6);
    for (auto* marker = session_.state.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(exif_mark)) exif = data.substr(exif_mark.size());
      if (data.starts_with("ICC_PROFILE")) has_colour_profile = true;
    }
  }

  JpegSession<jpeg_decompress_struct> session_;
  jpeg_progress_mgr progress_{};
};

const char* why_not_jpeg(Type type, const Shape& shape) {
  if (type != Type::u8) return "a JPEG file holds u8";
  if (shape.size() != 2 && (shape.size() != 3 || (shape[2] != 1 && shape[2] != 3))) {
    return "a JPEG file holds (height, width) or (height, width, 3)";
  }
  if (product(shape) == 0 || std::max(shape[0], shape[1]) > JPEG_MAX_DIMENSION) {
    return "a JPEG image has 1 to 65500 pixels a side";
  }
  return nullptr;
}

void encode_jpeg(const File& file, const Shape& shape, const void* elements) {
  constexpr int least_quality_for_full_colour = 90;
  JpegSession<jpeg_compress_struct> session(file.descriptor, "wb");
  jpeg_compress_struct& state = session.state;
  session.run("cannot write the JPEG file", [&] {
    jpeg_create_compress(&state);
    jpeg_stdio_dest(&state, session.stream);
    state.image_height = shape[0];
    state.image_width = shape[1];
    state.input_components = static_cast<int>(product(shape, 2));
    state.in_color_space = state.input_components == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&state);
    jpeg_set_quality(&state, file.quality, TRUE);
    if (file.quality >= least_quality_for_full_colour) {
      state.comp_info[0].h_samp_factor = state.comp_info[0].v_samp_factor = 1;
    }
    jpeg_start_compress(&state, TRUE);
    auto* row = static_cast<JSAMPROW>(const_cast<void*>(elements));
    for (; state.next_scanline < state.image_height; row += product(shape, 1)) {
      file.check_for_stop();
      jpeg_write_scanlines(&state, &row, 1);
    }
    jpeg_finish_compress(&state);
  });
}

}  // namespace
}  // namespace perch::modules

const perch::modules::Module* perch_file_module() {
  using namespace perch::modules;
  static constexpr Module jpeg{[](const File& file) -> std::unique_ptr<Reader> {
                                 return std::make_unique<JpegReader>(file);
                               },
                               why_not_jpeg, nullptr, encode_jpeg};
  return &jpeg;
}
