#include "io/arrays/formats/raw.h"

#include <limits>

#include "core/base/text.h"
#include "io/arrays/formats/npy.h"
#include "io/file/file_error.h"

namespace perch {

NpyHeader raw_header(const InputFile& file, const FileSpec& spec, const ReadOptions& options) {
  if (!spec.type && (!options.type || options.normalize)) {
    fail_in(spec.path, "a raw file does not say what type it holds",
            "add a setting such as :type=u8.");
  }
  NpyHeader header{spec.type.value_or(options.type.value_or(Type::u8)),
                   spec.shape.value_or(Dims{-1})};
  auto bytes = static_cast<std::int64_t>(size_of(header.type));
  for (const std::int64_t extent : header.shape) {
    if (extent != -1 && __builtin_mul_overflow(bytes, extent, &bytes)) {
      fail_in(spec.path, fmt::format("the shape {} is too large", header.shape));
    }
  }
  const std::optional<std::int64_t> held = file.remaining();
  if (!held) return header;
  const bool is_open = !header.shape.empty() && header.shape[0] < 0;
  if (is_open && bytes > 0 ? *held % bytes != 0 : *held != bytes) {
    fail_in(spec.path,
            fmt::format("the file has {} bytes, but {} of shape {} takes {}{}", *held, header.type,
                        header.shape, is_open ? "a multiple of " : "", bytes));
  }
  if (is_open) header.shape[0] = bytes > 0 ? *held / bytes : 0;
  return header;
}

Array read_raw(InputFile& file, const FileSpec& spec, const ReadOptions& options) {
  static_cast<void>(file.ends_within(std::numeric_limits<std::int64_t>::max()));
  return read_npy(file, raw_header(file, spec, options), options);
}

}  // namespace perch
