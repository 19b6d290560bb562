#pragma once
#include <string>

#include "backends/common/host_state.h"

namespace perch::cuda {

// A header-free CUDA file for one kernel of a plan. Its text does not depend on the shapes of a run
// or on any value that is not a literal.
//
// Its entry point, named as the kernel is, takes the argument block by value. The constant block,
// if there is one, is `<kernel>_constants`. A kernel that reduces is relocatable code, to be
// linked with backends/cuda/compile/collectives.cu. A kernel of the rows schedule has a second
// entry point, `<kernel>_finish`, with the same argument. Shared memory is dynamic.
[[nodiscard]] std::string kernel_source(const Plan& plan, const Kernel& kernel);

struct Geometry {
  unsigned blocks = 0;         // none if there is nothing to do
  unsigned finish_blocks = 0;  // of the second entry point, which takes no shared memory
  // Of the `scratch` field. It must be zero before the first launch; each launch leaves it ready
  // for the next, of any length.
  std::size_t scratch_bytes = 0;
};

// The plan's grid for the current shapes. Blocks have `kernel.launch.threads` threads.
[[nodiscard]] Geometry geometry(const Kernel& kernel, const HostState& host, int multiprocessors);

}  // namespace perch::cuda
