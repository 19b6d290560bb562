#pragma once
#include "backends/cuda/codegen/element/kernel_names.h"
#include "backends/cuda/codegen/element/writer.h"
#include "planner/plan/grid.h"

namespace perch::cuda {

// Reductions along some axes: the launch in which teams reduce rows, and `<kernel>_finish`, which
// merges the rows that were split. See `RowSplit`.
void write_rows_schedule(Writer& out, const KernelNames& names);

// Its scratch memory holds the partials of each split of each row.
[[nodiscard]] GridFormula rows_scratch_bytes(const Kernel& kernel);

}  // namespace perch::cuda
