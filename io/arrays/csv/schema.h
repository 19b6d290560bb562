#pragma once
#include <memory>
#include <vector>

#include "io/arrays/csv/header.h"

namespace perch::csv {

// What the first rows of a file and the user's settings say of it.
struct Schema : Header {
  char delimiter = ',';
  std::string_view data;       // the text below the header
  std::vector<char> decimals;  // the mark of each column; 0 where no number has shown it
};

[[nodiscard]] Schema infer_schema(const std::shared_ptr<const SourceFile>& source,
                                  const FileSpec& spec, const ReadOptions& options);

}  // namespace perch::csv
