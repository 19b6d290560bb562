#include "planner/schedules/window/alignment.h"

#include <algorithm>

namespace perch::planner {

bool is_multiple(const Problem& problem, ExprId value, std::int64_t factor) {
  if (factor == 1) return true;
  const ExprNode& node = problem.pool[value];
  if (node.is_size_formula()) {
    const Size size(problem.pool, value);
    return (size.is_fixed() || problem.may_specialize(size)) && !less(size / factor * factor, size);
  }
  const auto holds = [&](std::size_t arg) { return is_multiple(problem, node.args[arg], factor); };
  switch (node.prim) {
    case Prim::add:
    case Prim::sub: return holds(0) && holds(1);
    case Prim::mul: return holds(1) || holds(0);
    case Prim::neg: return holds(0);
    default: return false;
  }
}

bool is_aligned(const Problem& problem, const Storage& storage, const WindowDraft::Run& run,
                std::int64_t unit) {
  const auto bytes = static_cast<std::int64_t>(size_of(storage[run.buffer].type));
  const std::int64_t elements = std::max<std::int64_t>(unit / bytes, 1);
  return problem.request.aligned && elements > 1 && run.column_stride % elements == 0 &&
         is_multiple(problem, run.row_stride.id(problem.pool), elements) &&
         is_multiple(problem, run.start, elements);
}

}  // namespace perch::planner
