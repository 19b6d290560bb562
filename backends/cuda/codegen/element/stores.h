#pragma once
#include "backends/cuda/codegen/element/kernel_names.h"
#include "backends/cuda/codegen/element/writer.h"

namespace perch::cuda {

// The statements that store those results in `out` which no wide array takes. In a kernel of
// several parts, these are the results that belong to part `at.part`.
void write_stores(Writer& out, const KernelNames& names);

}  // namespace perch::cuda
