#pragma once
#include <memory>
#include <vector>

#include "core/base/source.h"
#include "io/arrays/csv/rows.h"
#include "io/arrays/file_spec.h"
#include "io/arrays/read_options.h"

namespace perch::csv {

struct SampleRow : Row {
  std::vector<CellKind> kinds;

  [[nodiscard]] std::size_t count(CellKind kind) const;
  // The number of cells up to the last that is not empty.
  [[nodiscard]] std::size_t filled_width() const;
  [[nodiscard]] std::vector<std::string> texts() const;
  // Whether it holds a name that the spec's columns ask for.
  [[nodiscard]] bool is_named_by(const FileSpec& spec) const;
};

// The first rows of a file: enough to judge its layout by.
struct Sample {
  char delimiter = ',';
  std::vector<SampleRow> rows;
};

// Splits them at the delimiter that the user or the file names, or else at the one that best
// splits them into numbers.
[[nodiscard]] Sample take_sample(const std::shared_ptr<const SourceFile>& source,
                                 const FileSpec& spec, const ReadOptions& options);

}  // namespace perch::csv
