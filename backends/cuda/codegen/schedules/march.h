#pragma once
#include "backends/cuda/codegen/element/kernel_names.h"
#include "backends/cuda/codegen/element/writer.h"

namespace perch::cuda {

// A team walks along its split of a row with a running total. If rows are split, an earlier entry
// point finds the total of each split, so terms are always added in the same order. Its scratch
// memory is that of the rows schedule.
void write_march_schedule(Writer& out, const KernelNames& names);

}  // namespace perch::cuda
