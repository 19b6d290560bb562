#pragma once
#include <functional>
#include <string_view>

#include "io/arrays/file_spec.h"
#include "io/arrays/formats/npy_header.h"
#include "io/arrays/read_options.h"
#include "perch/array.hpp"

// A raw file is the elements of a .npy file with no header: in C order, and
// little-endian unless its spec says otherwise.
namespace perch {

// Passes over the bytes that the setting `offset` counts. Call it before the next two.
void skip_raw_offset(InputFile& file, const FileSpec& spec);

// What a header would say of the rest of `file`. The first extent stays -1 for a pipe.
[[nodiscard]] NpyHeader raw_header(const InputFile& file, const FileSpec& spec,
                                   const ReadOptions& options);

// The whole array, in its stored type.
[[nodiscard]] Array read_raw(InputFile& file, const FileSpec& spec, const ReadOptions& options);

// Calls `put(offset, bytes)`, in order, with dense elements as the spec's file stores them:
// big-endian if it says so, and in a TIFF file with 255 for true.
void encode_elements(const FileSpec& spec, Type type, const void* elements, std::int64_t count,
                     const std::function<void(std::int64_t, std::string_view)>& put);

}  // namespace perch
