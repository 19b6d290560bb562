#pragma once
#include "io/arrays/array_file.h"

namespace perch::csv {

// Fails unless the arrays have two axes at most, and as many rows as each other.
void check_arrays(const std::string& path, const std::vector<NamedArray>& arrays);

// One name a column: an array of two axes gives `name_label`, or `name_0` and so on.
void write_header(OutputFile& file, const std::vector<NamedArray>& arrays, char delimiter);

void write_rows(OutputFile& file, const std::vector<NamedArray>& arrays, char delimiter);

}  // namespace perch::csv
