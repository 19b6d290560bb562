#pragma once
#include <span>
#include <vector>

#include "planner/arrays/assign_buffers.h"

namespace perch::planner {

// Roots that one kernel computes in one pass.
struct Group {
  Kernel::Form form = Kernel::Form::flat;
  // The kernel's range. It lacks the axis of a root that holds up to four channels, which the
  // kernel computes side by side. With `rows` and `columns`, kept axes come first.
  Shape domain;
  std::uint8_t reduced_axes = 0;  // of the roots' operands, with `rows` and `columns`
  std::size_t kept_axes = 0;
  bool uniform = false;  // it depends on no input and writes no output
  bool scans = false;
  bool carries = false;  // its roots are results of one recurrence
  bool accumulates = false;
  bool needs_window = false;
  std::vector<Root> roots;
};

// Groups the stores and reductions of one level that range over the same elements.
[[nodiscard]] std::vector<Group> fuse(const Problem& problem, const Storage& storage,
                                      const std::vector<Traits>& traits,
                                      std::span<const Root> roots);

// The axis of `array` whose positions a kernel can compute side by side.
[[nodiscard]] std::optional<std::size_t> channel_axis(const ExprPool& pool,
                                                      const std::vector<Traits>& traits,
                                                      ExprId array);
// Whether a kernel accumulates the root, rather than storing it element by element.
[[nodiscard]] bool is_accumulated(const ExprPool& pool, const Root& root);
// The array that a kernel walks over for the root.
[[nodiscard]] ExprId walked_array(const ExprPool& pool, const Root& root);

}  // namespace perch::planner
