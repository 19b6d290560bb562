#pragma once
#include <map>
#include <set>
#include <vector>

#include "planner/arrays/fuse.h"
#include "planner/kernels/lower.h"

namespace perch::planner {

// A kernel whose body is still scalar expressions, which passes can rewrite.
struct Draft {
  struct Write {
    BufferId buffer = -1;
    ExprId address = no_expr;
    ExprId value = no_expr;
    std::int32_t part = 0;
  };

  Kernel::Form form = Kernel::Form::flat;
  Shape domain;
  std::size_t kept_axes = 0;
  std::vector<Write> writes;
  // Until the kernel is assembled, their registers are expressions and their operands are buffers.
  std::vector<Accumulator> accumulators;
  std::vector<Histogram> histograms;

  std::set<std::int32_t> owners;
  std::set<std::size_t> literals;
  std::set<BufferId> read_elsewhere;
  double typical_count = 0;

  // From table layout: see `Operand` and `Kernel::parts`.
  std::map<BufferId, std::int32_t> row_widths;
  BufferId sliced = -1;
  std::int32_t parts = 1;

  // Everything that the body must compute.
  [[nodiscard]] std::vector<ExprId> values() const;
  void replace_values(const std::unordered_map<ExprId, ExprId>& replacements);
};

// Lowers the roots of a group, a channel at a time.
[[nodiscard]] Draft draft_kernel(Planning& planning, const ArrayFacts& facts, const Group& group);

}  // namespace perch::planner
