#pragma once
#include <string>
#include <vector>

#include "cli/command.h"
#include "perch/pipeline.hpp"

namespace perch::cli {

[[nodiscard]] Flag plugin_flag(std::vector<std::string>& plugins);
// The built-in ops, and those of the plug-ins.
[[nodiscard]] std::shared_ptr<const Registry> ops_with(const std::vector<std::string>& plugins);

// What every command that loads a pipeline takes.
struct PipelineFlags {
  std::string path;
  std::vector<std::string> tables;
  std::vector<std::string> values;
  std::vector<std::string> places;
  std::vector<std::string> passes_off;
  std::vector<std::string> plugins;
  Options options;  // a command may point further flags into these

  // The pipeline's path, then `own`, then the shared flags.
  [[nodiscard]] std::vector<Flag> around(std::vector<Flag> own);

  // With its values set. Warnings go to standard error.
  [[nodiscard]] Pipeline load() const;
};

}  // namespace perch::cli
