#pragma once
#include <span>
#include <vector>

#include "backends/cpu/formula/formula.h"

namespace perch::cpu {

// Computes values of a formula for neighbouring rows, or for neighbouring columns.
class Tabulator {
 public:
  static constexpr std::int64_t batch = 128;

  // None of `values` changes both with the row and with the column.
  Tabulator(const Formula& formula, std::span<const Register> values, const LoopSet& loops);

  // For `n` rows or columns from `first`, and at most a batch of them.
  void compute(std::int64_t first, std::int64_t n, std::span<std::byte* const> operands);
  // The results for entry `index` of `values`.
  [[nodiscard]] Value result(std::size_t index) const { return values_[results_[index]]; }
  // Writes each of the values for all columns.
  void fill(std::span<std::byte* const> tables, std::span<std::byte* const> operands);

 private:
  struct Step {
    Instruction instruction;  // its operands are steps
    Operation operation;
    std::byte* out = nullptr;
  };

  void count_along(std::size_t axis, std::int64_t first, std::int64_t n, std::int64_t* out) const;

  Grid grid_;
  std::vector<Step> steps_;
  std::vector<Value> values_;  // of each step
  std::vector<std::size_t> results_;
  Memory memory_;
};

}  // namespace perch::cpu
