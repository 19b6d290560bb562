#pragma once
#include "backends/cuda/codegen/element/kernel_names.h"
#include "backends/cuda/codegen/element/writer.h"

namespace perch::cuda {

// Writes `k_bodies(args, positions, ins, outs)`: the body for all elements of a vector, which go
// through its loops together. See `Launch::shares_loops`.
void write_shared_loops(Writer& out, const KernelNames& names);

}  // namespace perch::cuda
