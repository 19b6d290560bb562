#pragma once
#include <string>
#include <vector>

#include "cli/command.h"
#include "perch/pipeline.hpp"

namespace perch::cli {

// What every command that loads a pipeline takes.
struct PipelineFlags {
  std::string path;
  std::vector<std::string> tables;
  std::vector<std::string> values;
  std::vector<std::string> places;
  std::vector<std::string> passes_off;
  Options options;  // a command may point further flags into these

  // The pipeline's path, then `own`, then the shared flags.
  [[nodiscard]] std::vector<Flag> around(std::vector<Flag> own);

  // With its values set. Warnings go to standard error.
  [[nodiscard]] Pipeline load() const;
};

}  // namespace perch::cli
