#pragma once
#include <span>

#include "core/graph/graph.h"
#include "perch/pipeline.hpp"

// What a run takes, and what there is.
namespace perch::streaming {

// Below this many bytes of inputs and outputs, overlapping the stages does not repay its set-up.
inline constexpr std::int64_t least_bytes_to_overlap = std::int64_t{64} << 20;

// "256M", "1.5G" or a plain count of bytes, which was given to `option`. K is 1,024.
[[nodiscard]] std::int64_t parse_bytes(std::string_view option, const std::string& text);

struct Footprint {
  std::int64_t ports = 0;    // the inputs and outputs
  std::int64_t between = 0;  // what the steps hand to each other

  [[nodiscard]] std::int64_t total() const { return ports + between; }
};

// Of a run on `shapes`, one for each input. It plans, and compiles nothing.
[[nodiscard]] Footprint footprint_of(const Pipeline& pipeline, std::span<const Dims> shapes);

// Most of what is free: on the host, within any limit of the process's control group.
[[nodiscard]] std::int64_t spare_host_memory();
// The same on the pipeline's own device.
[[nodiscard]] std::int64_t spare_memory(const Pipeline& pipeline);

// Whether `runs` runs would end sooner on a GPU that has yet to be started than on the CPU.
// It does not touch CUDA.
[[nodiscard]] bool repays_gpu(const Graph& graph, std::span<const Dims> shapes, int threads,
                              std::int64_t runs);

}  // namespace perch::streaming
