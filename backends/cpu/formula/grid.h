#pragma once
#include <algorithm>
#include <cstdint>
#include <vector>

#include "backends/cpu/run/binding.h"

namespace perch::cpu {

// A kernel's elements as rows and columns. Each may stand for several of its axes.
struct Grid {
  std::vector<std::int64_t> extents;
  std::size_t row_axes = 0;  // the first so many
  std::int64_t rows = 0;     // 0 if the kernel is better interpreted a block at a time
  std::int64_t columns = 0;
  std::int64_t pixels = 0;  // the kernel's elements in a row, each of which may be several columns
  // If not 0, the kernel's last axis has this extent, and is folded into the last two of these. The
  // grid then leaves out its two ends, so a window in the grid never reaches a border.
  std::int64_t folded = 0;

  static constexpr std::int64_t margin = 512;  // the first of those ends, and the least of the last

  // What a run is cut into: rows, or the kernel's elements if it is folded.
  [[nodiscard]] std::int64_t units() const {
    return folded == 0 ? rows : rows / extents[row_axes - 1] * folded;
  }
  // The kernel's element at the start of a row.
  [[nodiscard]] std::int64_t first_of(std::int64_t row) const {
    if (folded == 0) return row * pixels;
    const std::int64_t folds = extents[row_axes - 1];
    return row / folds * folded + margin + row % folds * pixels;
  }
  // For a folded grid, how many rows start before that element.
  [[nodiscard]] std::int64_t rows_before(std::int64_t element) const {
    const std::int64_t folds = extents[row_axes - 1];
    const std::int64_t within = std::max<std::int64_t>(element % folded - margin, 0);
    return element / folded * folds + std::min(divide_up(within, pixels), folds);
  }
};

[[nodiscard]] Grid find_grid(const Kernel& kernel, const Binding& binding);

}  // namespace perch::cpu
