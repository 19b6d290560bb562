#pragma once
#include "backends/cuda/codegen/element/kernel_names.h"
#include "backends/cuda/codegen/element/writer.h"

namespace perch::cuda {

// A block takes a square tile. It reads each crossed array along the axis that runs through its
// memory, and turns it in shared memory.
void write_transposing_schedule(Writer& out, const KernelNames& names);

}  // namespace perch::cuda
