#pragma once
#include <memory>

#include "io/arrays/array_source.h"
#include "io/arrays/file_spec.h"
#include "io/file/input_file.h"

namespace perch {

// The array in a file whose format has a module, in its stored type. `file` must outlive it. A pipe
// is held in memory, and a JPEG file can only be read whole.
[[nodiscard]] std::unique_ptr<ArraySource> open_with_module(InputFile& file, FileFormat format,
                                                            const FileSpec& spec,
                                                            const ReadOptions& options);

}  // namespace perch
