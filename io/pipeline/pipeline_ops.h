#pragma once
#include <filesystem>

#include "io/pipeline/pipeline_values.h"

namespace perch {

// Throws if the file is in a format that this version cannot read.
void check_pipeline_format(const TomlValue& root);

// Gives `graph` the ops that `root` defines in [ops], and those of the files that it includes. An
// op's own table becomes a parameter named `ops.OP.TABLE`.
void read_pipeline_ops(const TomlValue& root, const TomlSize& size, const TableSources& sources,
                       Graph& graph);

}  // namespace perch
