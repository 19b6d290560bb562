#pragma once
#include <algorithm>
#include <cstdint>
#include <vector>

#include "backends/cpu/simd/memory.h"

namespace perch::cpu {

struct Tile {
  std::int64_t first = 0;  // the element at its top left
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

// A kernel's elements, seen as planes of `height` rows of `width`. An access is crosswise if its
// neighbours in memory lie down a column. It is then read a tile at a time and transposed.
struct Tiling {
  std::int64_t height = 0;  // 0 if no access is crosswise
  std::int64_t width = 0;
  std::int64_t rows = 0;  // of a tile, at most
  std::int64_t columns = 0;
  std::vector<std::int64_t>
      row_steps;  // of each access, from a row to the next; 0 unless crosswise

  [[nodiscard]] std::int64_t count_tiles(std::int64_t elements) const {
    return elements / (height * width) * divide_up(height, rows) * divide_up(width, columns);
  }

  [[nodiscard]] Tile tile_at(std::int64_t index) const {
    const std::int64_t band = index / divide_up(width, columns);
    const std::int64_t plane = band / divide_up(height, rows);
    const std::int64_t row = band % divide_up(height, rows) * rows;
    const std::int64_t column = index % divide_up(width, columns) * columns;
    return {(plane * height + row) * width + column, std::min(rows, height - row),
            std::min(columns, width - column)};
  }
};

}  // namespace perch::cpu
