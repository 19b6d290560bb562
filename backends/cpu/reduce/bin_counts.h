#pragma once
#include <vector>

#include "backends/cpu/run/interpreter.h"

namespace perch::cpu {

// One thread's counts, sums or maxima for one histogram.
class BinCounts {
 public:
  BinCounts(const Histogram& histogram, const LoopSet& loops);

  void clear();
  void add(const Interpreter& block, std::size_t n);
  void add_to(std::uint64_t* totals) const;

 private:
  // Calls `update(counter, i)` with the counter of each of the block's elements.
  template <class Update>
  void update_each(const std::uint32_t* bin, std::size_t n, Update update);
  template <class T>
  void combine(const std::uint32_t* bin, const T* values, std::size_t n);

  const Histogram& histogram_;
  // Neighbours count in different copies, so that they do not wait for each other when they fall
  // in one bin. Each copy ends with a few bins for what is out of range, for the same reason.
  std::size_t copies_;
  std::vector<std::uint64_t> counts_;
  Operation lesser_;
  std::array<std::uint32_t, group_length> beyond_;  // those bins, in turn
  Memory spare_;
};

}  // namespace perch::cpu
