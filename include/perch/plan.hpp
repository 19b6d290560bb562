#pragma once
#include <cstdint>
#include <string>
#include <vector>

namespace perch {

/// The main facts of a plan. Each member is the key of that name in the plan's JSON, which has
/// more.
struct PlanSummary {
  struct Kernel {
    std::string name;
    std::string schedule;
    std::int64_t bytes_moved = 0;
    double microseconds = 0;
  };

  /// A uniform or table, or work that was done on them ahead, as one kernel reads it.
  struct Value {
    std::string name;
    std::string kernel;  ///< Empty if it stays on the host.
    std::string placement;
    std::string reason;
    std::int64_t bytes = 0;
  };

  std::string arch;
  std::vector<Kernel> kernels;
  std::vector<Value> values;
  double microseconds = 0;
  std::int64_t device_bytes = 0;
};

}  // namespace perch
