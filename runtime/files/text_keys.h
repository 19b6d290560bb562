#pragma once
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "core/ir/analysis/key_order.h"
#include "io/arrays/array_file.h"

// Columns of text that a pipeline groups by. They go in as numbers, and come out as text again.
namespace perch::files {

struct TextKeys {
  std::string input;
  std::string column;                        // of its file
  std::vector<std::string> names;            // by their numbers
  std::map<std::string, KeyOrder> orders{};  // of the outputs, once a run has settled the shapes
};

// The names that a node gives, as they are, for the keys of an op.
[[nodiscard]] std::set<std::string> names_used_as_keys(const Graph& graph);

// Makes text of those `arrays` of the CSV file `path` that are the input or its column: a row for
// each of the input's if the other arrays have that many, and otherwise a row for each key.
void write_out_keys(const TextKeys& keys, const std::string& path, std::vector<NamedArray>& arrays,
                    const std::function<void(const std::string&)>& warn);

}  // namespace perch::files
