#pragma once
#include "io/arrays/formats/npy_header.h"
#include "io/arrays/read_options.h"
#include "io/file/output_file.h"
#include "perch/array.hpp"

namespace perch {

// The array in its stored type, in C order and this machine's byte order.
[[nodiscard]] Array read_npy(InputFile& file, const ReadOptions& options);

// The same, once the header has been read.
[[nodiscard]] Array read_npy(InputFile& file, const NpyHeader& header, const ReadOptions& options);

// Turns dense elements, as they lay in the file, into this machine's.
void decode_npy_elements(const NpyHeader& header, const View& elements);

void write_npy(OutputFile& file, const Array& array);

}  // namespace perch
