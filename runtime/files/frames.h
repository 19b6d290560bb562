#pragma once
#include <vector>

#include "runtime/files/job.h"

namespace perch::files {

// `whole` less its leading axis.
[[nodiscard]] Dims frame_shape(const Dims& whole);

// Resets the pipeline, and runs it on each frame of the job in turn. A frame's results are in their
// files before the next is read. Returns the outputs that could not go there so, if there is room
// for them. Gives `inputs` one array for each source, with no values if it is read by frames.
[[nodiscard]] Results run_frames(Job& job, Pipeline& pipeline, std::vector<NamedArray>& inputs);

}  // namespace perch::files
