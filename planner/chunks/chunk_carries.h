#pragma once
#include <vector>

#include "core/ir/recurrence.h"

// Scans and recurrences along the rows, as one chunk computes them.
namespace perch {

// Where a chunk lies on that axis, in positions of the whole. All are i64.
struct CarriedRange {
  Expr position;            // of each element
  Expr start;               // the first that the chunk holds
  Expr first_exact;         // the first whose operands are right; missing if that is always `start`
  Expr next_exact;          // the same, in the next chunk
  bool ends_there = false;  // whether the chunk holds no more than that, unless it is the last
};

struct CarriedResult {
  Expr array;
  std::vector<Expr> handed_on;  // for each `Carry`
};

// `before` is the total of earlier chunks, in the type that it is kept in.
[[nodiscard]] CarriedResult scan_in_chunk(const Expr& terms, Combiner combiner, const Expr& before,
                                          const CarriedRange& range);
// Its first value. `saved` are the states that the chunk before handed on.
[[nodiscard]] CarriedResult recurrence_in_chunk(Recurrence rounds, const std::vector<Expr>& saved,
                                                const CarriedRange& range);

}  // namespace perch
