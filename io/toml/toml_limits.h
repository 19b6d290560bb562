#pragma once
#include <cstddef>

#include "core/base/source.h"

namespace perch {

// How much a pipeline's files have held so far.
struct TomlSize {
  std::size_t bytes = 0;
  std::size_t entries = 0;  // keys, and items of lists
  std::size_t terms = 0;    // words, numbers and symbols within strings
};

// Adds a file to `size`, and throws where that or the file passes a limit. It scans the bare text,
// because parsing takes a hundred times its memory, and recurses over nested tables.
void check_toml_limits(const std::shared_ptr<const SourceFile>& file, TomlSize& size);

}  // namespace perch
