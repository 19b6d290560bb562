#pragma once
#include <array>
#include <span>

#include "backends/cpu/reduce/terms.h"

namespace perch::cpu {

inline constexpr std::int64_t most_rows = 32;  // of a reduction, in one block

// Adds up the terms of a plain sum, on one thread, in blocks of whole rows.
class RowSums {
 public:
  RowSums(const Accumulator& accumulator, const LoopSet& loops)
      : loops_(loops),
        type_(is_float(accumulator.type) ? accumulator.type : Type::f64),
        terms_(accumulator),
        widen_(loops, accumulator.type, type_) {}

  // The sums last until the next call.
  [[nodiscard]] std::span<const double> of(Interpreter& block, std::size_t rows,
                                           std::size_t length) {
    const std::byte* reals = widen_(terms_.fetch(block, 0).values, rows * length);
    loops_.sum_rows(sums_.data(), reals, type_, rows, length, block.lines_to_fetch());
    return std::span(sums_).first(rows);
  }

 private:
  const LoopSet& loops_;
  Type type_;
  Terms terms_;
  Widener widen_;
  std::array<double, most_rows> sums_{};
};

}  // namespace perch::cpu
