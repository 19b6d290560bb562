#pragma once
#include "backends/cuda/codegen/element/kernel_names.h"
#include "backends/cuda/codegen/element/writer.h"

namespace perch::cuda {

// A warp takes a strip of tiles in the interior, or 32 elements of the edge with the plain body.
void write_window_schedule(Writer& out, const KernelNames& names);

}  // namespace perch::cuda
