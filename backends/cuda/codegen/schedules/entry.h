#pragma once
#include "backends/cuda/codegen/element/kernel_names.h"
#include "backends/cuda/codegen/element/writer.h"

// What the entry points of all schedules are made of.
namespace perch::cuda {

// Opens a `__global__` function that takes the kernel's arguments.
void open_entry(Writer& out, const Kernel& kernel, std::string_view suffix = "");
// Stages shared tables and clears shared counters, up to the barrier after them.
void write_staging(Writer& out, const KernelNames& names);
// Declares each of the kernel's grid sizes under its name.
void write_grid_sizes(Writer& out, const KernelNames& names, Type type);
// Declares `exchange`, the static shared memory through which threads pass values on.
void write_exchange(Writer& out, const Kernel& kernel);

}  // namespace perch::cuda
