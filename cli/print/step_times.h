#pragma once
#include <string>

#include "perch/pipeline.hpp"

namespace perch::cli {

// Runs a pipeline that is on a GPU, and gives a table of each step's time and of the share of the
// device's copy rate that it reached. Call it after a first run, which loads the code.
[[nodiscard]] std::string step_times(Pipeline& pipeline, NamedViews inputs);

}  // namespace perch::cli
