#pragma once
#include "backends/cuda/codegen/kernel_names.h"
#include "backends/cuda/codegen/kernel_source.h"
#include "backends/cuda/codegen/writer.h"

// The entry points of the NVRTC launcher, each with the grid that its loops expect.
namespace perch::cuda {

void write_flat_entry(Writer& out, const KernelNames& names);
[[nodiscard]] Geometry flat_geometry(const Kernel& kernel, const HostState& host,
                                     int multiprocessors);

// For the `rows` and `columns` forms.
void write_axis_entries(Writer& out, const KernelNames& names);
[[nodiscard]] Geometry axis_geometry(const Kernel& kernel, const HostState& host);

// Opens a `__global__` function that takes the kernel's arguments.
void open_entry(Writer& out, const Kernel& kernel, std::string_view suffix);
// Stages shared tables and clears shared counters, up to the barrier after them.
void write_staging(Writer& out, const KernelNames& names);
// Merges `partials` across the "warp" or the "block", into its first thread.
void write_merge(Writer& out, const Kernel& kernel, std::string_view scope);

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

}  // namespace perch::cuda
