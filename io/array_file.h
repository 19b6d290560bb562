#pragma once
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph.h"
#include "perch/array.hpp"

namespace perch {

class OutputFile;

struct ReadOptions {
  // The declared type. Without one a file keeps its own, and text or normalized values are f32.
  std::optional<Type> type;
  bool normalize = false;  // maps the whole range of an integer type to 0..1
  std::function<void(const std::string&)> warn;
};

// A `spec` is a path, which for a CSV file may be followed by columns and settings:
// "log.csv:volts", "log.csv:ch*:decimal=comma". Errors name the file.
[[nodiscard]] Array read_array(std::string_view spec, const ReadOptions& options = {});

// The same, with the domain and shaper of a .cube file.
[[nodiscard]] TableData read_table(std::string_view spec, const ReadOptions& options = {});

struct LabelledArray {
  Array values;
  std::vector<std::string> labels;  // of the last axis, where the file names its columns
};

[[nodiscard]] LabelledArray read_labelled(std::string_view spec, const ReadOptions& options = {});

// Something to write: numbers on the host or, for a CSV file, one column of `text`.
struct NamedArray {
  std::string name;
  Array values;
  std::vector<std::string> labels{};
  std::vector<std::string> text{};
};

// Writes in the format that the file's name gives. Only a CSV file takes several arrays.
void write_arrays(OutputFile& file, const std::vector<NamedArray>& arrays);

// Replaces the file at `path` in one step, or leaves it as it was.
void write_array(const std::string& path, const NamedArray& array);

}  // namespace perch
