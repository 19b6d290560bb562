#pragma once
#include "backends/cuda/codegen/element/kernel_names.h"
#include "backends/cuda/codegen/element/writer.h"

// What the entry points of all schedules are made of.
namespace perch::cuda {

// Opens a `__global__` function that takes the kernel's arguments.
void open_entry(Writer& out, const Kernel& kernel, std::string_view suffix = "");
// Stages shared tables and clears shared counters, up to the barrier after them.
void write_staging(Writer& out, const KernelNames& names);
// Merges `partials` across the "warp" or the "block", into its first thread.
void write_merge(Writer& out, const Kernel& kernel, std::string_view scope);

}  // namespace perch::cuda
