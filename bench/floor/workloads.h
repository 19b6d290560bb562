#pragma once
#include <deque>
#include <string>
#include <vector>

#include "bench/floor/machine.h"

namespace perch::bench {

// The inputs and outputs of one pipeline, in a machine's memory.
class Arrays {
 public:
  // Inputs hold `n` random numbers, or n / 4 pixels. `photo`, if any, is tiled over the `u8` and
  // `f32` inputs that are named `x`.
  Arrays(Pipeline& pipeline, std::int64_t n, const Array& photo, Machine& machine);

  std::vector<NamedView> inputs;
  std::vector<NamedView> outputs;
  std::int64_t bytes = 0;  // that a run must move

 private:
  NamedView add(const Description& array, const Dims& shape, Machine& machine);

  std::deque<std::string> names_;
  std::vector<Bytes> memory_;
};

}  // namespace perch::bench
