#pragma once
#include "io/npy_header.h"
#include "io/output_file.h"
#include "io/read_options.h"
#include "perch/array.hpp"

namespace perch {

// The array in its stored type, in C order and this machine's byte order.
[[nodiscard]] Array read_npy(InputFile& file, const ReadOptions& options);

// Fills `elements`, a dense host array of the header's type, with the file's next elements.
void read_npy_elements(InputFile& file, const NpyHeader& header, const View& elements);

void write_npy(OutputFile& file, const Array& array);

}  // namespace perch
