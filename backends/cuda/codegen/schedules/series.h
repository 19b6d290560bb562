#pragma once
#include "backends/cuda/codegen/element/kernel_names.h"
#include "backends/cuda/codegen/element/writer.h"

namespace perch::cuda {

// Writes the entry point of a march that carries values. A thread walks one series, or one segment
// of it, and loads its next tile of rounds while it computes the last.
void write_series_schedule(Writer& out, const KernelNames& names);

}  // namespace perch::cuda
