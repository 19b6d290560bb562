#pragma once
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "core/graph/graph.h"

namespace perch {

// Files to read in place of what a pipeline gives for its tables, by table name. They are relative
// to the working directory, and may name a column: "t.csv:millivolts".
using TableFiles = std::map<std::string, std::string>;

// Reads a pipeline and its tables, and checks all that does not depend on shapes. The graph's
// registry is `ops` plus the ops that the file defines.
[[nodiscard]] Graph load_graph(const std::filesystem::path& path,
                               std::shared_ptr<const Registry> ops,
                               const TableFiles& overrides = {},
                               const std::function<void(const std::string&)>& warn = {});

// The same from text. `name` is the file's name in errors; other files are relative to `folder`.
[[nodiscard]] Graph parse_graph(std::string text, std::string name,
                                const std::filesystem::path& folder,
                                std::shared_ptr<const Registry> ops,
                                const TableFiles& overrides = {},
                                const std::function<void(const std::string&)>& warn = {});

}  // namespace perch
