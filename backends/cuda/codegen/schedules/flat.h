#pragma once
#include "backends/cuda/codegen/element/kernel_names.h"
#include "backends/cuda/codegen/element/writer.h"
#include "planner/plan/grid.h"

namespace perch::cuda {

// One launch over all elements: whole tiles with wide loads, then the rest one at a time.
void write_flat_schedule(Writer& out, const KernelNames& names);

// Its scratch memory holds a count of finished blocks, each histogram's totals, and each block's
// partials. The last block to finish merges those in a fixed order.
[[nodiscard]] GridFormula flat_scratch_bytes(const Kernel& kernel);

}  // namespace perch::cuda
