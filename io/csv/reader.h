#pragma once
#include "io/array_file.h"
#include "io/input_file.h"

namespace perch::csv {

// The columns that `spec` picks, or else all that hold numbers: (rows,) for one, otherwise
// (rows, columns).
[[nodiscard]] LabelledArray read_numbers(InputFile& file, const FileSpec& spec,
                                         const ReadOptions& options);

// The cells of the column `name` as they are written, for the same rows that `read_numbers` gives.
// Nothing if there is no such column.
[[nodiscard]] std::optional<std::vector<std::string>> read_text_column(InputFile& file,
                                                                       const FileSpec& spec,
                                                                       const std::string& name);

}  // namespace perch::csv
