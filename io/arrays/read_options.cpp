#include "io/arrays/read_options.h"

#include "core/base/limits.h"
#include "core/base/text.h"
#include "io/file/file_error.h"

namespace perch {

void check_table_entries(const ReadOptions& options, const std::string& path, const Dims& shape) {
  double entries = 1;
  for (const std::int64_t extent : shape) entries *= static_cast<double>(extent);
  if (!options.is_table || entries <= limits::table_entries) return;
  fail_in(path,
          fmt::format("a table can have at most {} entries, but the shape is {}",
                      limits::table_entries, shape),
          "declare it as an input, which can be looked up like a table.");
}

}  // namespace perch
