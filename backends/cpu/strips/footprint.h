#pragma once
#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "backends/common/host_state.h"

namespace perch::cpu {

struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return end <= begin; }
  // Grows to the shortest range that holds both.
  void include(Range other) {
    if (other.empty()) return;
    *this = empty() ? other : Range{std::min(begin, other.begin), std::max(end, other.end)};
  }
};

// Bounds the addresses that some of a kernel's elements read, by interval arithmetic on its body.
class Footprint {
 public:
  // Grows the range of each buffer in `reads` to hold what those elements, in C order, may read.
  void add(const Kernel& kernel, const HostState& host, Range elements, std::span<Range> reads);

 private:
  // Inclusive. They are whole numbers that a double holds exactly, or infinite.
  struct Bounds {
    double low = 0;
    double high = 0;
  };

  void add_boxes(std::size_t axis, std::int64_t count, Range elements);
  void add_box();
  void add_read(std::int32_t operand, Bounds addresses);
  [[nodiscard]] Bounds bounds_of(const Access& access) const;
  [[nodiscard]] Bounds bounds_of(const Instruction& instruction) const;
  [[nodiscard]] std::optional<Bounds> bounds_of_reflection(const Instruction& min) const;

  const Kernel* kernel_ = nullptr;
  const HostState* host_ = nullptr;
  std::span<Range> reads_;
  std::vector<Bounds> box_;     // of each coordinate
  std::vector<Bounds> bounds_;  // of each register
};

}  // namespace perch::cpu
