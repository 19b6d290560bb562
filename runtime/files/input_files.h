#pragma once
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "io/arrays/array_reader.h"
#include "perch/pipeline.hpp"

namespace perch::files {

// A file, with any settings, for the input or the outputs of this name.
struct NamedFile {
  std::string name;
  std::string file;
};

// An input of the pipeline, and the file that it comes from.
struct InputSource {
  Input input;
  std::string spec;
  bool is_given = false;  // by the caller, rather than by the pipeline's own `file`
  std::function<void(const std::string&)> warn;
};

// From the given files and the pipeline's own files. An input that no output needs is left out,
// unless it is given. Reads nothing. Unless `files_needed`, a `spec` may be empty.
[[nodiscard]] std::vector<InputSource> find_inputs(const Pipeline& pipeline,
                                                   const std::map<std::string, std::string>& given,
                                                   bool files_needed = true);

// In the input's declared type.
[[nodiscard]] NamedArray read_input(const InputSource& source);

// The same in two steps, between which the shape is known.
[[nodiscard]] std::unique_ptr<ArrayReader> open_input(const InputSource& source,
                                                      std::int64_t most_text = INT64_MAX);
[[nodiscard]] Dims declared_shape_of(const ArrayReader& reader, const Input& input);
[[nodiscard]] NamedArray read_input(const InputSource& source, ArrayReader& reader);

// Passes a message to the pipeline's `on_warning`, if it has one.
void warn(const Pipeline& pipeline, std::string_view message);

// The pipeline's graph, less the inputs and nodes that no output needs.
[[nodiscard]] Graph needed_graph(const Pipeline& pipeline);

// For `Pipeline::run`. They point into `arrays`.
[[nodiscard]] std::vector<NamedView> views_of(const std::vector<NamedArray>& arrays);

}  // namespace perch::files
