#pragma once
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/graph.h"
#include "io/arrays/file_spec.h"
#include "io/arrays/read_options.h"
#include "perch/array.hpp"

namespace perch {

class InputFile;
class OutputFile;

// A `spec` is a path, which for a CSV file may be followed by columns and settings:
// "log.csv:volts", "log.csv:ch*:decimal=comma". Errors name the file.
// A table comes with the domain and shaper of a .cube file.
[[nodiscard]] TableData read_table(std::string_view spec, const ReadOptions& options = {});

struct LabelledArray {
  Array values;
  std::vector<std::string> labels;     // of the last axis, where the file names its columns
  Rounding rounding = Rounding::none;  // as in `TableData`
  std::vector<std::string> keys{};     // of a column of keys, the text that each value stands for
};

[[nodiscard]] LabelledArray read_labelled(std::string_view spec, const ReadOptions& options = {});

[[nodiscard]] LabelledArray read_labelled(InputFile& file, const FileSpec& spec,
                                          const ReadOptions& options);

// A binary file's own mark outranks its name, unless it is said to be raw. That of a module's
// format does not outrank CSV.
[[nodiscard]] FileFormat format_to_read(InputFile& file, const FileSpec& spec);

using TextColumns = std::map<std::string, std::vector<std::string>>;

// Those of these columns that a CSV file has, as they are written, for the rows that
// `read_labelled` gives. None if the file is of another kind or is a pipe, which can be read only
// once.
[[nodiscard]] TextColumns read_text_columns(std::string_view spec,
                                            std::span<const std::string> names);

// Something to write: numbers on the host or, for a CSV file, one column of `text`.
struct NamedArray {
  std::string name;
  Array values;
  std::vector<std::string> labels{};
  std::vector<std::string> text{};
};

// Parses the name of a file to write, and settles its format: by its `format` setting or its
// extension, and CSV for a device or a pipe. `warn` hears of settings that have no effect.
[[nodiscard]] FileSpec parse_output_spec(std::string_view spec,
                                         const std::function<void(const std::string&)>& warn = {});

// Gives a WAV file to write with no `rate` that of an input, or else the default, with a warning.
void settle_sample_rate(FileSpec& spec, int input_rate,
                        const std::function<void(const std::string&)>& warn);

// Fails unless there is one array, as a stack of frames needs.
void check_stack_arrays(const FileSpec& spec, const std::vector<NamedArray>& arrays);

// Fails unless the format can hold the arrays. Only CSV and HDF5 files take several.
void check_arrays(const FileSpec& spec, const std::vector<NamedArray>& arrays);

// Writes arrays that passed `check_arrays`. The caller commits the file.
void write_arrays(OutputFile& file, const FileSpec& spec, const std::vector<NamedArray>& arrays);

}  // namespace perch
