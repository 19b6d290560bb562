#pragma once
#include <memory>
#include <string>
#include <vector>

#include "io/arrays/array_reader.h"
#include "perch/pipeline.hpp"

namespace perch::cli {

// An input of the pipeline, and the file that it comes from.
struct InputSource {
  Input input;
  std::string spec;
  bool from_flag = false;  // rather than from the pipeline's own `file`
};

// From the values of --in and the pipeline's own files. An input that no output needs is left out,
// unless --in names it. Reads nothing. Unless `files_needed`, a `spec` may be empty.
[[nodiscard]] std::vector<InputSource> find_inputs(const Pipeline& pipeline,
                                                   std::span<const std::string> flags,
                                                   bool files_needed = true);

// In the input's declared type. Warnings go to standard error.
[[nodiscard]] NamedArray read_input(const InputSource& source);

// The same in two steps, between which the shape is known.
[[nodiscard]] std::unique_ptr<ArrayReader> open_input(const InputSource& source,
                                                      std::int64_t most_text = INT64_MAX);
[[nodiscard]] Dims declared_shape_of(const ArrayReader& reader, const Input& input);
[[nodiscard]] NamedArray read_input(const InputSource& source, ArrayReader& reader);

// The pipeline's graph, less the inputs and nodes that no output needs.
[[nodiscard]] Graph needed_graph(const Pipeline& pipeline);

// For `Pipeline::run`. They point into `arrays`.
[[nodiscard]] std::vector<NamedView> views_of(const std::vector<NamedArray>& arrays);

}  // namespace perch::cli
