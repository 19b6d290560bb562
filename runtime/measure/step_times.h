#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "perch/pipeline.hpp"

namespace perch::measure {

// Times each step of the later runs of a pipeline that is on a GPU.
class StepTimes {
 public:
  explicit StepTimes(Pipeline& pipeline);
  StepTimes(const StepTimes&) = delete;
  StepTimes& operator=(const StepTimes&) = delete;
  ~StepTimes();

  // A table of the steps since the last call, with the share of the device's copy rate that each
  // reached. Empty if there were none.
  [[nodiscard]] std::string take_text();

  struct Entry {
    std::string name;
    double milliseconds = 0;
    std::int64_t bytes = -1;  // moved, by a kernel
    std::string ops;
  };

 private:
  Pipeline& pipeline_;
  std::vector<Entry> steps_;
};

}  // namespace perch::measure
