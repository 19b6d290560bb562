#pragma once
#include <memory>
#include <string>
#include <vector>

#include "core/base/source.h"
#include "io/arrays/csv/rows.h"
#include "io/arrays/file_spec.h"
#include "io/arrays/read_options.h"

namespace perch::csv {

// How a file is laid out, as its first rows and the user's settings show.
struct Layout {
  char delimiter = ',';
  std::string_view data;   // the text from the first row of data on
  std::string_view above;  // the comments and empty rows just before that
  // For each column:
  std::vector<std::string> names;  // "" where it has none
  std::vector<CellKind> kinds;     // what it mostly holds; `empty` if nothing
  std::vector<char> decimals;      // 0 where no number has shown it
};

// Fails where two readings are both likely, and warns where one is only more likely.
[[nodiscard]] Layout detect_layout(const std::shared_ptr<const SourceFile>& source,
                                   const FileSpec& spec, const ReadOptions& options);

}  // namespace perch::csv
