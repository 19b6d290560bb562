#pragma once
#include "core/graph/graph.h"
#include "io/arrays/read_options.h"
#include "io/file/input_file.h"
#include "io/file/output_file.h"

namespace perch {

// A colour table in the IRIDAS or the Resolve dialect, laid out as `TableData` describes.
[[nodiscard]] TableData read_cube(InputFile& file, const ReadOptions& options,
                                  const std::string& encoding = {});

// Fails, naming `name`, unless the array is finite, and of shape (n, 3) or (n, n, n, 3).
void check_cube_array(const std::string& path, const std::string& name, const Array& array);

// Writes a table whose domain is 0 to 1.
void write_cube(OutputFile& file, const Array& array);

}  // namespace perch
