#include <algorithm>

#include "core/elaborate/elaborate.h"
#include "io/pipeline/pipeline_file.h"
#include "io/toml/toml_document.h"
#include "ops/builtin.h"
#include "tests/fuzz/fuzz_target.h"

namespace {

bool may_name_an_absolute_path(const perch::TomlValue& value) {
  return value.text.starts_with('/') ||
         std::any_of(value.items.begin(), value.items.end(), may_name_an_absolute_path);
}

}  // namespace

// It opens no file: relative paths lie under a folder that cannot exist, and others are skipped.
void perch::fuzz::exercise(const std::string& bytes) {
  if (may_name_an_absolute_path(parse_toml(bytes, "fuzz.toml"))) return;
  const Graph graph = parse_graph(bytes, "fuzz.toml", "/dev/null/folder", builtin_ops());
  static_cast<void>(elaborate(graph, {}));
}
