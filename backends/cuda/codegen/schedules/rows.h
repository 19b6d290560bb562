#pragma once
#include "backends/cuda/codegen/element/kernel_names.h"
#include "backends/cuda/codegen/element/writer.h"
#include "planner/plan/grid.h"

namespace perch::cuda {

// Reductions along some axes. Teams that hold their rows go on to use the results. Otherwise a row
// may be split, and `<kernel>_finish` then merges its splits.
void write_rows_schedule(Writer& out, const KernelNames& names);

// Its scratch memory holds the partials of each split of each row.
[[nodiscard]] GridFormula rows_scratch_bytes(const Kernel& kernel);

}  // namespace perch::cuda
