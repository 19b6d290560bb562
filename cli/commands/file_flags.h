#pragma once
#include <span>
#include <string>
#include <vector>

#include "perch/files.hpp"

namespace perch::cli {

// The values of --in. If there are any, the pipeline's own files for the other inputs follow, with
// a warning each.
[[nodiscard]] std::vector<NamedFile> input_files(const Pipeline& pipeline,
                                                 std::span<const std::string> flags);

// The values of --out.
[[nodiscard]] std::vector<NamedFile> output_files(std::span<const std::string> flags);

// Whether an input is a pattern. Throws if none is, but an output has {name}.
[[nodiscard]] bool is_batch(const Pipeline& pipeline, std::span<const NamedFile> inputs,
                            std::span<const NamedFile> outputs);

}  // namespace perch::cli
