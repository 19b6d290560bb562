#include "io/pipeline/pipeline_keys.h"

#include <vector>

namespace perch {

void allow_keys(const TomlValue& table, std::span<const PipelineKey> valid) {
  std::vector<std::string_view> names;
  names.reserve(valid.size());
  for (const PipelineKey& key : valid) names.push_back(key.name);
  table.allow_keys(names);
}

}  // namespace perch
