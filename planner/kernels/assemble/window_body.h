#pragma once
#include "core/ir/analysis/linearize.h"
#include "planner/kernels/assemble/size_program.h"
#include "planner/kernels/draft.h"

namespace perch::planner {

// Turns the expressions of a tile into programs. `finish` gives their lookups and sizes.
[[nodiscard]] WindowBody assemble_window(const ExprPool& pool, const WindowDraft& draft,
                                         SizeProgram& sizes, const Finish& finish);

}  // namespace perch::planner
