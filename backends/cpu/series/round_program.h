#pragma once
#include <vector>

#include "backends/cpu/run/interpreter.h"

namespace perch::cpu {

// A part of a recurrence's body, as a flat kernel whose elements are series side by side. Whatever
// differs among those is an input, which the caller lays out in a row.
struct RoundProgram {
  struct Input {
    Instruction leaf;  // of the recurrence: a `read`, a `coordinate` or a `carried`
    std::int32_t operand = -1;
  };

  RoundProgram(const Kernel& recurrence, const std::vector<Register>& results, const LoopSet& loops,
               const Target& target);

  Kernel kernel;  // it has a store for each result
  std::vector<Input> inputs;
  Routine routine;
};

// One thread's registers for a `RoundProgram`.
class RoundInterpreter {
 public:
  RoundInterpreter(const RoundProgram& program, const LoopSet& loops);

  void begin_run(const HostState& host, std::span<void* const> addresses);
  void set_input(const RoundProgram::Input& input, std::byte* row) {
    binding_.operands[input.operand] = row;
  }
  // The row must be none of the inputs'.
  void set_result(std::size_t result, std::byte* row) { binding_.direct[result] = row; }
  // For a whole number of groups.
  void compute(std::size_t lanes);

 private:
  const Kernel& kernel_;
  Binding binding_;
  Interpreter interpreter_;
  Block spare_{};
};

}  // namespace perch::cpu
