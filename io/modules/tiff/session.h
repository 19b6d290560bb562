#pragma once
#include <tiffio.h>

#include "io/modules/cursor.h"
#include "io/modules/module.h"

namespace perch::modules {

// An open TIFF file, whose messages are kept rather than printed.
class TiffSession {
 public:
  // `mode` is that of TIFFOpen.
  TiffSession(int descriptor, const char* mode);
  TiffSession(const TiffSession&) = delete;
  TiffSession& operator=(const TiffSession&) = delete;
  ~TiffSession();

  // Throws libtiff's first error since `forget_errors`, or else `cause`.
  [[noreturn]] void fail(const std::string& cause) const;
  void forget_errors() { error_[0] = 0; }
  [[nodiscard]] bool has_error() const { return error_[0] != 0; }

  // Of the current page.
  template <class Value>
  [[nodiscard]] Value field(ttag_t tag, Value otherwise = {}) const {
    TIFFGetField(tiff, tag, &otherwise);
    return otherwise;
  }

  Cursor cursor;
  TIFF* tiff = nullptr;

 private:
  static int on_error(TIFF* tiff, void* session, const char* part, const char* format,
                      va_list values);
  static int on_warning(TIFF* tiff, void* session, const char* part, const char* format,
                        va_list values);

  bool writes_;
  char error_[200] = {};
};

std::unique_ptr<Reader> open_tiff(const File& file);
const char* why_not_tiff(Type type, const Shape& shape);
std::int64_t lay_out_tiff(const File& file, Type type, const Shape& shape);

}  // namespace perch::modules
