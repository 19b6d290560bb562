#pragma once
#include <cstddef>
#include <string_view>

#include "core/base/source.h"

namespace perch {

// How much a pipeline's files have held so far.
struct TomlSize {
  std::size_t bytes = 0;
  std::size_t entries = 0;  // keys, and items of lists
  std::size_t terms = 0;    // words, numbers and symbols within strings
};

// These add to `size`, and throw past a limit. The first scans a file's bare text, because parsing
// takes a hundred times its memory, and recurses over nested tables.
void add_toml_entries(const std::shared_ptr<const SourceFile>& file, TomlSize& size);
void add_toml_string(std::string_view text, const Span& span, TomlSize& size);

}  // namespace perch
