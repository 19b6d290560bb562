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
  [[nodiscard]] std::size_t filled_cells() const { return cells.size() - count(CellKind::empty); }
  [[nodiscard]] CellKind kind(std::size_t column) const {
    return column < kinds.size() ? kinds[column] : CellKind::empty;
  }
  [[nodiscard]] std::vector<std::string> texts() const;
};

// The first rows of a file: enough to infer its schema from.
struct Sample {
  std::shared_ptr<const SourceFile> source;
  char delimiter = ',';
  std::vector<SampleRow> rows;

  [[nodiscard]] Error::Place place(const Row& row) const;
};

// Splits them at the delimiter that the user or the file names, or else at the one that best
// splits them into numbers.
[[nodiscard]] Sample take_sample(const std::shared_ptr<const SourceFile>& source,
                                 const FileSpec& spec, const ReadOptions& options);

}  // namespace perch::csv
