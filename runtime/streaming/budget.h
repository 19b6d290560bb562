#pragma once
#include <span>

#include "core/graph/graph.h"
#include "runtime/engine/device.h"

// How much memory there is, and which device is worth using.
namespace perch::streaming {

// Most of what is free: on the host, within any limit of the process's control group.
[[nodiscard]] std::int64_t spare_host_memory();
// The same on a device.
[[nodiscard]] std::int64_t spare_memory(const Device& device);

// Whether `runs` runs would end sooner on a GPU that has yet to be started than on the CPU.
// It does not touch CUDA.
[[nodiscard]] bool repays_gpu(const Graph& graph, std::span<const Dims> shapes, int threads,
                              std::int64_t runs);

}  // namespace perch::streaming
