#pragma once
#include <vector>

#include "audit/ptx/module.h"

// A kernel with its calls written out, as blocks and loops over numbered registers.
namespace perch::audit {

struct Input {
  int reg = -1;
  int variable = -1;
  std::string_view special;  // "%tid.x"; a number if there is none of these three
  std::int64_t number = 0;   // or what is added
};

struct Op {
  const ptx::Instruction* instruction = nullptr;
  std::string_view name;  // the opcode's, or "copy": each input goes to its result
  std::vector<int> results;
  std::vector<Input> inputs;  // an address comes first
  int guard = -1;
  int location = -1;
  std::vector<int> targets;  // ops
};

struct Block {
  int begin = 0;  // ops
  int end = 0;
  std::vector<int> next;  // the targets of its last op, then the block that it falls into
  int dominator = 0;
  int last_join = 0;  // the nearest dominator, or itself, in which paths meet
  int loop = -1;      // the innermost
  int order = 0;      // in a walk of the tree of dominators
  int dominated = 1;
};

struct Loop {
  int header = 0;
  int latch = 0;  // the last block that leads back to it
  int outer = -1;
};

struct Flow {
  std::vector<Op> ops;
  std::vector<const ptx::Variable*> variables;  // the kernel's parameters come first
  int registers = 0;
  std::size_t operands = 0;   // which the time and memory of a trace follow
  std::vector<Block> blocks;  // each before those that it leads to, unless it closes a loop
  std::vector<Loop> loops;    // outer ones first

  [[nodiscard]] bool dominates(int first, int second) const;
  [[nodiscard]] bool is_in_loop(int block, int loop) const;
};

using Functions = std::map<std::string_view, const ptx::Function*>;

// Both throw if the kernel is beyond the limits.
[[nodiscard]] Flow write_out(const ptx::Module& module, const Functions& functions,
                             const ptx::Function& kernel);
void find_blocks_and_loops(Flow& flow);

// Bounds far above real use, which docs/limits.md states.
inline constexpr std::size_t most_ptx_bytes = 32U << 20U;
inline constexpr std::size_t most_kernel_operands = 1'000'000;
inline constexpr std::size_t most_file_operands = 5'000'000;
inline constexpr std::size_t most_blocks = 20'000;
inline constexpr std::size_t most_objects = 10'000;
inline constexpr int most_loop_depth = 16;

}  // namespace perch::audit
