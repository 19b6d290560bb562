#pragma once
#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

namespace perch::cpu {

// The addresses that an access visits, in elements, as the longest evenly spaced runs.
class Walk {
 public:
  explicit Walk(std::size_t rank) { axes_.reserve(rank + 2); }

  // Start, give the axes from the innermost outwards, and finish.
  void start(std::int64_t offset) {
    offset_ = offset;
    axes_.clear();
  }
  void add_axis(std::int64_t extent, std::int64_t stride) {
    if (extent == 1) return;
    if (!axes_.empty() && axes_.back().extent * axes_.back().stride == stride) {
      axes_.back().extent *= extent;
    } else {
      axes_.push_back({extent, stride});
    }
  }
  void finish() {
    linear_ = axes_.size() <= 1;
    while (axes_.size() < 2) axes_.push_back({1, 0});
  }

  // Whether element i is at `offset() + i * stride()`.
  [[nodiscard]] bool linear() const { return linear_; }
  [[nodiscard]] std::int64_t offset() const { return offset_; }
  [[nodiscard]] std::int64_t stride() const { return axes_[0].stride; }

  [[nodiscard]] std::int64_t run_length() const { return axes_[0].extent; }
  [[nodiscard]] std::int64_t address(std::int64_t element) const {
    return linear_ ? offset_ + element * stride() : address_from(0, element);
  }

  // The address of element `first`, if the `n` elements from there are one run.
  [[nodiscard]] std::optional<std::int64_t> single_run(std::int64_t first, std::int64_t n) const {
    if (linear_) return address(first);
    const std::int64_t column = first % run_length();
    if (column + n > run_length()) return std::nullopt;
    return address_from(1, first / run_length()) + column * stride();
  }

  // Calls `visit(address, done, length)` for each run among the `n` elements from `first`.
  template <class Visitor>
  void for_each_run(std::int64_t first, std::int64_t n, Visitor&& visit) const {
    const Axis inner = axes_[0];
    const Axis outer = axes_[1];
    for (std::int64_t done = 0; done < n;) {
      std::int64_t column = (first + done) % inner.extent;
      const std::int64_t rows = (first + done) / inner.extent;
      const std::int64_t plane = address_from(2, rows / outer.extent);
      for (std::int64_t row = rows % outer.extent; row < outer.extent && done < n; ++row) {
        const std::int64_t length = std::min(inner.extent - column, n - done);
        visit(plane + row * outer.stride + column * inner.stride, done, length);
        done += length;
        column = 0;
      }
    }
  }

 private:
  struct Axis {
    std::int64_t extent;
    std::int64_t stride;
  };

  [[nodiscard]] std::int64_t address_from(std::size_t axis, std::int64_t index) const {
    std::int64_t address = offset_;
    for (; axis + 1 < axes_.size(); ++axis) {
      address += index % axes_[axis].extent * axes_[axis].stride;
      index /= axes_[axis].extent;
    }
    return address + index * axes_.back().stride;
  }

  std::vector<Axis> axes_;
  std::int64_t offset_ = 0;
  bool linear_ = true;
};

}  // namespace perch::cpu
