#pragma once
#include "backends/cuda/codegen/kernel_names.h"
#include "backends/cuda/codegen/writer.h"

// The code of a kernel whose blocks each stage one slice of a table. See `Kernel::parts`.
namespace perch::cuda {

// The kernel as a block sees it, with lookups that count from the start of its own slice. Parts
// that do the same to their channels then share their instructions, which are compiled once.
[[nodiscard]] Kernel within_slices(const Plan& plan, const Kernel& kernel);

// Whether any part of such a kernel still computes something that the others do not.
[[nodiscard]] bool parts_differ(const Kernel& kernel);

// The statements that store the results in `out` which belong to part `at.part`.
void write_stores_of_parts(Writer& out, const KernelNames& names);

}  // namespace perch::cuda
