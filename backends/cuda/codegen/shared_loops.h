#pragma once
#include "backends/cuda/codegen/kernel_names.h"
#include "backends/cuda/codegen/writer.h"

namespace perch::cuda {

// Whether the lanes of a thread go through the body's loops together, so that an entry that a loop
// sweeps is loaded once for all of them. The compiler does that itself only for unrolled loops.
[[nodiscard]] bool shares_loops(const Kernel& kernel);

// Writes `k_bodies(args, positions, ins, outs)`: the body in that form, for all lanes.
void write_shared_loops(Writer& out, const KernelNames& names);

}  // namespace perch::cuda
