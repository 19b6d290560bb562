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
    BufferId buffer = no_buffer;
    ExprId address = no_expr;
    ExprId value = no_expr;
    std::int32_t part = 0;
  };

  // A `reduce` or a `bincount`, and what each element gives it: one term for each channel.
  struct Total {
    struct Term {
      ExprId value = no_expr;
      ExprId mask = no_expr;
    };

    ExprId reduction = no_expr;
    BufferId buffer = no_buffer;
    std::vector<Term> terms;
  };

  Kernel::Form form = Kernel::Form::flat;
  Shape domain;
  std::size_t kept_axes = 0;
  std::vector<Write> writes;
  std::vector<Total> totals;

  std::set<std::int32_t> owners;
  std::set<std::size_t> literals;
  std::set<BufferId> read_elsewhere;
  double typical_count = 0;

  // From table layout: see `Operand` and `Kernel::parts`.
  std::map<BufferId, std::int32_t> row_widths;
  BufferId sliced = no_buffer;
  std::int32_t parts = 1;

  // Everything that the body must compute.
  [[nodiscard]] std::vector<ExprId> values() const;
  void replace_values(const std::unordered_map<ExprId, ExprId>& replacements);
};

// Lowers the roots of a group, a channel at a time.
[[nodiscard]] Draft draft_kernel(Planning& planning, const ArrayFacts& facts, const Group& group);

}  // namespace perch::planner
