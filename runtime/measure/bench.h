#pragma once
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "perch/files.hpp"

namespace perch::measure {

struct BenchRequest {
  std::vector<NamedFile> files;
  std::map<std::string, Dims> shapes;  // of inputs to fill at random
  std::vector<std::string> profiles;   // whose plans to time, in place of other placements
  std::function<void(const std::string&)> on_note;
};

struct BenchReport {
  std::string text;
  std::string json;
};

// Times the pipeline's plan against other ways to run it, on its device.
[[nodiscard]] BenchReport bench(const Pipeline& pipeline, const BenchRequest& request);

}  // namespace perch::measure
