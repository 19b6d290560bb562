#pragma once
#include <cstdint>

#include "core/ir/typed_graph.h"
#include "runtime/engine/shared_state.h"

// A run on files with the device "auto" leaves light work on the CPU. Nothing here touches CUDA.
namespace perch::streaming {

// Whether the options leave it open which device a run on files takes.
[[nodiscard]] bool may_stay_on_cpu(const SharedState& shared);

// Whether `runs` runs would end sooner on a GPU that has yet to be started than on the CPU.
[[nodiscard]] bool repays_gpu(const TypedGraph& typed, int threads, std::int64_t runs);

}  // namespace perch::streaming
