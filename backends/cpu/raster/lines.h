#pragma once
#include <vector>

#include "backends/cpu/raster/terms.h"

namespace perch::cpu {

// Work on one row of an operand, such as padding and converting it, that is done to several of its
// rows or serves several rows of the grid. The next row of the grid is likely to need most of the
// same results.
struct LineWork {
  struct Use {
    Register start;               // the scalar that says which row
    std::vector<Register> terms;  // operands first. All uses list theirs in the same order
  };

  std::vector<Use> uses;
};

// Every fetch that is needed is in one of these. Some reaches grow, so that more work is alike.
[[nodiscard]] std::vector<LineWork> find_line_work(const Formula& formula, RowTerms& row,
                                                   const LoopSet& loops);

}  // namespace perch::cpu
