#pragma once
#include <string>

#include "io/arrays/read_options.h"
#include "perch/array.hpp"

namespace perch {

// Where a run of elements lies in the array of a file, if it is not all of it.
struct PartOfArray {
  Dims whole;
  std::int64_t first = 0;
};

// Gives the host array that came from `path` its declared type: where both types are floats, or
// where every value keeps its worth. Otherwise it names the first value that would change.
[[nodiscard]] Array to_declared_type(const Array& stored, const ReadOptions& options,
                                     const std::string& path, const PartOfArray& part = {});

}  // namespace perch
