#pragma once
#include "io/arrays/file_spec.h"
#include "io/arrays/formats/npy_header.h"
#include "io/arrays/read_options.h"
#include "perch/array.hpp"

// A raw file is the elements of a .npy file with no header: little-endian, in C order.
namespace perch {

// What a header would say of the rest of `file`. The first extent stays -1 for a pipe.
[[nodiscard]] NpyHeader raw_header(const InputFile& file, const FileSpec& spec,
                                   const ReadOptions& options);

// The whole array, in its stored type.
[[nodiscard]] Array read_raw(InputFile& file, const FileSpec& spec, const ReadOptions& options);

}  // namespace perch
