#include "io/arrays/formats/raw.h"

#include <algorithm>
#include <limits>

#include "core/base/text.h"
#include "io/arrays/formats/npy.h"
#include "io/file/file_error.h"

namespace perch {

void skip_raw_offset(InputFile& file, const FileSpec& spec) {
  const std::int64_t offset = spec.offset.value_or(0);
  if (const std::int64_t skipped = file.skip(offset); skipped < offset) {
    fail_in(spec.path, fmt::format("the offset is {}, but the file has {} bytes", offset, skipped));
  }
}

NpyHeader raw_header(const InputFile& file, const FileSpec& spec, const ReadOptions& options) {
  if (!spec.type && (!options.type || options.normalize)) {
    fail_in(spec.path, "a raw file does not say what type it holds",
            "add a setting such as :type=u8.");
  }
  NpyHeader header{spec.type.value_or(options.type.value_or(Type::u8)),
                   spec.shape.value_or(Dims{-1}), false, spec.is_big_endian.value_or(false)};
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
    fail_in(spec.path, fmt::format("the file has {} bytes{}, but {} of shape {} takes {}{}", *held,
                                   spec.offset ? " after the offset" : "", header.type,
                                   header.shape, is_open ? "a multiple of " : "", bytes));
  }
  if (is_open) header.shape[0] = bytes > 0 ? *held / bytes : 0;
  return header;
}

Array read_raw(InputFile& file, const FileSpec& spec, const ReadOptions& options) {
  static_cast<void>(file.ends_within(std::numeric_limits<std::int64_t>::max()));
  return read_npy(file, raw_header(file, spec, options), options);
}

void encode_elements(const FileSpec& spec, Type type, const void* elements, std::int64_t count,
                     const std::function<void(std::int64_t, std::string_view)>& put) {
  const std::string_view bytes(static_cast<const char*>(elements), count * size_of(type));
  const bool is_mask = spec.format == FileFormat::tiff && type == Type::boolean;
  if (!is_mask && !spec.is_big_endian.value_or(false)) return put(0, bytes);
  constexpr std::int64_t block_bytes = 1 << 18;
  for (std::int64_t offset = 0; offset < std::ssize(bytes); offset += block_bytes) {
    std::string block(bytes.substr(offset, block_bytes));
    if (is_mask) {
      for (char& sample : block) sample = sample != 0 ? '\xFF' : '\0';
    } else {
      for (auto at = block.begin(); at != block.end(); at += size_of(type)) {
        std::reverse(at, at + size_of(type));
      }
    }
    put(offset, block);
  }
}

}  // namespace perch
