#pragma once
#include "io/arrays/read_options.h"
#include "io/file/input_file.h"
#include "io/file/output_file.h"
#include "perch/array.hpp"

namespace perch {

inline constexpr std::string_view png_magic = "\x89PNG";

// u8 or u16 samples as stored, with no gamma or colour conversion: (h, w) for grey, otherwise
// (h, w, channels). Palettes become RGB, transparency becomes alpha, and depths under 8 bits are
// scaled to 8.
[[nodiscard]] Array read_png(InputFile& file, const ReadOptions& options);

// Fails, naming `name`, unless the array is u8, u16 or bool, with a shape that `read_png` can give.
void check_png_array(const std::string& path, const std::string& name, const Array& array);

void write_png(OutputFile& file, const Array& array);

}  // namespace perch
