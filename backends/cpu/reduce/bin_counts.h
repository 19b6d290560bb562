#pragma once
#include <vector>

#include "backends/cpu/run/interpreter.h"

namespace perch::cpu {

// One thread's counts for one histogram.
class BinCounts {
 public:
  BinCounts(const Histogram& histogram, const LoopSet& loops);

  void clear();
  void add(const Interpreter& block, std::size_t n);
  void add_to(std::int64_t* totals) const;

 private:
  const Histogram& histogram_;
  // Neighbours count in different copies, so that they do not wait for each other when they fall
  // in one bin. Each copy ends with a few bins for what is out of range, for the same reason.
  std::size_t copies_;
  std::vector<std::int64_t> counts_;
  Operation lesser_;
  std::array<std::uint32_t, group_length> beyond_;  // those bins, in turn
  Memory spare_;
};

}  // namespace perch::cpu
