#include "io/modules/tiff/session.h"

#include <string_view>

namespace perch::modules {
namespace {

Cursor& cursor_of(thandle_t handle) { return *static_cast<Cursor*>(handle); }

}  // namespace

TiffSession::TiffSession(int descriptor, const char* mode)
    : cursor(descriptor), writes_(mode[0] == 'w') {
  TIFFOpenOptions* options = TIFFOpenOptionsAlloc();
  if (options == nullptr) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, this);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options, limits::unpacked_bytes + 2 * cursor.size);
  tiff = TIFFClientOpenExt(
      "TIFF", mode, &cursor,
      [](thandle_t file, void* into, tmsize_t bytes) { return cursor_of(file).read(into, bytes); },
      [](thandle_t file, void* from, tmsize_t bytes) { return cursor_of(file).write(from, bytes); },
      [](thandle_t file, toff_t offset, int whence) -> toff_t {
        return cursor_of(file).seek(static_cast<std::int64_t>(offset), whence);
      },
      [](thandle_t) { return 0; }, [](thandle_t file) -> toff_t { return cursor_of(file).size; },
      nullptr, nullptr, options);
  TIFFOpenOptionsFree(options);
  if (tiff == nullptr) fail("it has no page");
}

TiffSession::~TiffSession() { TIFFClose(tiff); }

void TiffSession::fail(const std::string& cause) const {
  std::string_view text = has_error() ? std::string_view(error_) : cause;
  if (text.starts_with("TIFF: ")) text.remove_prefix(6);
  throw Failure{
      (writes_ ? "cannot write the TIFF file: " : "the TIFF file is damaged: ") + std::string(text),
      "", cursor.error};
}

int TiffSession::on_error(TIFF*, void* session, const char*, const char* format, va_list values) {
  auto& self = *static_cast<TiffSession*>(session);
  if (!self.has_error()) std::vsnprintf(self.error_, sizeof self.error_, format, values);
  return 1;
}

// Most warnings are about private tags. After a decoder's, pixels are made up.
int TiffSession::on_warning(TIFF* tiff, void* session, const char* part, const char* format,
                            va_list values) {
  const std::string_view name = part != nullptr ? part : "";
  const bool is_damage = name == "JPEGLib" || name.starts_with("Fax");
  return is_damage ? on_error(tiff, session, part, format, values) : 1;
}

}  // namespace perch::modules

const perch::modules::Module* perch_file_module() {
  using namespace perch::modules;
  static constexpr Module tiff{open_tiff, why_not_tiff, lay_out_tiff};
  return &tiff;
}
