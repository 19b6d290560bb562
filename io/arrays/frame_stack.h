#pragma once
#include <memory>

#include "io/arrays/array_source.h"
#include "io/arrays/file_spec.h"

namespace perch {

// The files that the spec's path matches, as one array of the declared type, with a position on its
// first axis for each. The spec's other settings are those of each file.
[[nodiscard]] std::unique_ptr<ArraySource> open_frame_stack(const FileSpec& spec,
                                                            const ReadOptions& options);

}  // namespace perch
