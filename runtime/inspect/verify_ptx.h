#pragma once
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/placement.h"

namespace perch::ptx {

// A load, traced back to the block that its address came from.
struct Read {
  Placement space = Placement::args;  // the argument block, the constant block or shared memory
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
  bool indexed = false;          // something known only at run time is added to `offset`
  bool through_pointer = false;  // it reads global memory, by the pointer at `offset` of `space`
};

// What the PTX of one generated kernel does, as far as a plan makes promises about it.
struct Facts {
  std::int64_t args_bytes = 0;
  std::int64_t constant_bytes = 0;
  std::vector<Read> reads;
  std::set<std::string, std::less<>> operations;  // on floats: "sqrt", "div", "ex2"
  bool copies_to_local = false;  // it stores arguments or constants in a thread's local memory
};

[[nodiscard]] Facts read_facts(std::string_view ptx, const std::string& kernel);

// What a report from ptxas and the linker says of the kernel's entry points. Linked collectives are
// left out: they save their caller's registers once a block, which ptxas also calls spills.
[[nodiscard]] std::string own_part(std::string_view report, std::string_view kernel);

// The largest number that directly precedes `unit` in a report from ptxas, or 0.
[[nodiscard]] std::int64_t reported(std::string_view report, std::string_view unit);

}  // namespace perch::ptx
