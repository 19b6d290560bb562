#pragma once
#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/cpu/simd/map.h"

namespace perch::cpu::PERCH_ISA {

// Alternates the lanes of `a` and `b`, from lane `first` of each.
template <std::size_t first, class Vector, std::size_t... lane>
Vector zipped(Vector a, Vector b, std::index_sequence<lane...>) {
  return __builtin_shufflevector(a, b, (first + lane / 2 + lane % 2 * sizeof...(lane))...);
}

// Zipping the top half of a square with the bottom half, once for each bit of its side, turns it.
template <std::size_t side, class T>
void transpose_square(T* out, std::int64_t pitch, const T* in, std::int64_t stride) {
  using Vector [[gnu::vector_size(side * sizeof(T))]] = T;
  constexpr std::make_index_sequence<side> lanes;
  Vector now[side];
  Vector next[side];
#pragma GCC unroll 16
  for (std::size_t i = 0; i < side; ++i, in += stride) std::memcpy(&now[i], in, sizeof(Vector));
#pragma GCC unroll 4
  for (std::size_t bit = 1; bit < side; bit *= 2) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < side / 2; ++i) {
      next[2 * i] = zipped<0>(now[i], now[i + side / 2], lanes);
      next[2 * i + 1] = zipped<side / 2>(now[i], now[i + side / 2], lanes);
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < side; ++i) now[i] = next[i];
  }
#pragma GCC unroll 16
  for (std::size_t i = 0; i < side; ++i, out += pitch) std::memcpy(out, &now[i], sizeof(Vector));
}

template <class T>
[[gnu::flatten]] void transpose_as(T* out, const T* in, TransposeArgs args) {
  constexpr std::int64_t side = 16 / sizeof(T);
  constexpr std::int64_t columns_ahead = 16;
  const auto [rows, columns, pitch, row_step, column_step] = args;
  // The processor does not look ahead across pages.
  const auto fetch = [in, args](std::int64_t column) {
    if (column >= args.columns) return;
    const T* first = in + column * args.column_step;
    const T* last = first + (args.rows - 1) * args.row_step;
    Lines{reinterpret_cast<std::uintptr_t>(std::min(first, last)) / cache_line * cache_line,
          reinterpret_cast<std::uintptr_t>(std::max(first, last)) + 1}
        .fetch_rest();
  };
  if (row_step != 1 || rows < side || columns < side) {
    for (std::int64_t column = 0; column < columns; ++column) {
      fetch(column + columns_ahead);
      for (std::int64_t row = 0; row < rows; ++row) {
        out[row * pitch + column] = in[row * row_step + column * column_step];
      }
    }
    return;
  }
  // The last square of a row or column overlaps the one before.
  for (std::int64_t next_column = 0; next_column < columns; next_column += side) {
    const std::int64_t column = std::min(next_column, columns - side);
    for (std::int64_t k = 0; k < side; ++k) fetch(column + columns_ahead + k);
    for (std::int64_t next_row = 0; next_row < rows; next_row += side) {
      const std::int64_t row = std::min(next_row, rows - side);
      transpose_square<side>(out + row * pitch + column, pitch, in + row + column * column_step,
                             column_step);
    }
  }
}

inline void transpose(void* out, const void* in, std::size_t bytes, const TransposeArgs& args) {
  visit_width(bytes, [&]<class T>(T) {
    transpose_as(static_cast<T*>(out), static_cast<const T*>(in), args);
  });
}

}  // namespace perch::cpu::PERCH_ISA
