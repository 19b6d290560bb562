#include "io/arrays/formats/npy.h"

#include <algorithm>
#include <bit>

#include "core/base/text.h"
#include "core/base/types/types.h"
#include "io/file/file_error.h"

namespace perch {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class T>
void swap_bytes(T* elements, std::int64_t count) {
  for (T& element : std::span(elements, count)) {
    element = from_word<T>(__builtin_bswap64(to_word(element)) >> (64 - 8 * sizeof(T)));
  }
}

// Copies from Fortran to C order. The first axis is dense in the source and the last in the
// target, so those two are walked in tiles that fit the cache.
template <class T>
void reverse_axes(const T* source, T* target, const Dims& shape, std::int64_t size) {
  constexpr std::int64_t tile = 32;
  const std::int64_t rows = shape[0];
  const std::int64_t columns = shape[shape.size() - 1];
  const std::int64_t planes = size / rows / columns;
  for (std::int64_t plane = 0; plane < planes; ++plane) {
    std::int64_t source_plane = 0;
    std::int64_t rest = plane;
    for (std::size_t axis = shape.size() - 2; axis > 0; rest /= shape[axis--]) {
      source_plane = source_plane * shape[axis] + rest % shape[axis];
    }
    for (std::int64_t left = 0; left < columns; left += tile) {
      for (std::int64_t row = 0; row < rows; ++row) {
        for (std::int64_t column = left; column < std::min(left + tile, columns); ++column) {
          target[(row * planes + plane) * columns + column] =
              source[(column * planes + source_plane) * rows + row];
        }
      }
    }
  }
}

}  // namespace

void decode_npy_elements(const NpyHeader& header, const View& elements) {
  const std::size_t bytes = elements.size() * size_of(header.type);
  if (header.type == Type::boolean) {
    for (auto& byte : std::span(static_cast<std::uint8_t*>(elements.data), bytes)) byte = byte != 0;
  } else if (header.big_endian) {
    visit_type(header.type,
               [&]<class T>(T) { swap_bytes(static_cast<T*>(elements.data), elements.size()); });
  }
}

Array read_npy(InputFile& file, const ReadOptions& options) {
  return read_npy(file, read_npy_header(file), options);
}

Array read_npy(InputFile& file, const NpyHeader& header, const ReadOptions& options) {
  check_table_entries(options, file.path(), header.shape);
  Array stored(header.type, header.shape);
  const std::size_t bytes = stored.size() * size_of(header.type);
  if (file.read(stored.view().data, bytes) < bytes) {
    fail_in(file.path(),
            fmt::format("the file is cut short: it ends within its {} array of shape {}",
                        header.type, header.shape));
  }
  decode_npy_elements(header, stored.view());
  if (const std::int64_t extra = file.remaining().value_or(0); extra > 0) {
    warn_about(options, file.path(),
               fmt::format("the {} bytes after the array are ignored", extra));
  }
  if (!header.fortran_order || header.shape.size() < 2 || stored.size() == 0) return stored;
  Array result(header.type, header.shape);
  visit_type(header.type, [&]<class T>(T) {
    reverse_axes(static_cast<const T*>(stored.view().data), static_cast<T*>(result.view().data),
                 header.shape, stored.size());
  });
  return result;
}

void write_npy(OutputFile& file, const Array& array) {
  file.write(npy_header_bytes(array.type(), array.shape()));
  file.write({static_cast<const char*>(array.view().data), array.size() * size_of(array.type())});
}

}  // namespace perch
