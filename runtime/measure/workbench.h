#pragma once
#include <functional>
#include <memory>
#include <string>

#include "backends/cuda/device.h"
#include "perch/array.hpp"

namespace perch::measure {

// Floats in [0, 1). Integers in [0, bound), or over their whole range if `bound` is 0.
[[nodiscard]] Array random_array(Type type, const Dims& shape, std::int64_t bound,
                                 std::uint64_t seed);

// The memory and the clock of one device.
class Workbench {
 public:
  // `device` is as `Pipeline::device` gives it: "cpu" or "cuda:N".
  explicit Workbench(const std::string& device);

  [[nodiscard]] std::string card() const;
  [[nodiscard]] Array allocate(Type type, const Dims& shape) const;
  // An array of `shape` that holds the dense host array `pattern`, again and again.
  [[nodiscard]] Array filled(const Array& pattern, const Dims& shape) const;
  // As `random_array`, though a very long one repeats.
  [[nodiscard]] Array random(Type type, const Dims& shape, std::int64_t bound,
                             std::uint64_t seed) const;

  // From the start of `work` until the device has finished all that it queued.
  [[nodiscard]] double microseconds(const std::function<void()>& work) const;

 private:
  std::shared_ptr<cuda::Context> context_;  // none for the CPU
};

}  // namespace perch::measure
