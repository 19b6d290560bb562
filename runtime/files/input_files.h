#pragma once
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/arrays/array_reader.h"
#include "perch/files.hpp"

namespace perch::files {

// An input of the pipeline, and the file that it comes from.
struct InputSource {
  Input input;
  std::string spec;
  bool is_given = false;      // by the caller, rather than by the pipeline's own `file`
  bool is_for_image = false;  // an output is one, and keeps no colour profile
  bool is_key = false;        // see `ReadOptions`
  Array bound{};              // on the host, in place of a file
  std::function<void(const std::string&)> warn{};
};

// From the given files, the bound arrays and the pipeline's own files, in that order; one with none
// of these has an empty `spec`. An input that no output needs is left out, unless it is given.
// Reads nothing.
[[nodiscard]] std::vector<InputSource> find_inputs(const Pipeline& pipeline,
                                                   std::span<const NamedFile> given);

[[nodiscard]] bool reads_a_pipe(std::span<const InputSource> sources);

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
