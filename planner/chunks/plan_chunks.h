#pragma once
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "planner/plan/chunk_plan.h"
#include "planner/planner.h"

namespace perch {

// Where the inputs and outputs of a run are kept.
enum class DataSite : std::uint8_t {
  files,        // a whole run holds all of them in its own memory
  host_arrays,  // the caller's, which the CPU works on in place
};

// What the choice between one whole run and a run in chunks depends on, besides the pipeline.
struct ChunkRequest {
  DataSite site = DataSite::files;
  std::int64_t memory = 0;  // the most to use
  bool across_ranks = false;
  bool keeps_state = false;  // in the graph's last inputs, so that it cannot be cut

  // The inputs to cut. If empty, the largest and those of its shape.
  std::vector<std::size_t> inputs{};
  std::optional<std::size_t> axis{};  // if not given, the first that works
  bool open_ended = false;            // the input is a pipe

  bool on_gpu = false;
  int cores = 1;
  bool uses_thrust = false;
  bool own_allocator = false;  // the user's, which need not be safe for other threads

  // Why the caller cannot feed or store a run that is cut so; empty if it can. It is asked before
  // the size of a chunk is settled, and is told whether one whole run would fit.
  std::function<std::string(const ChunkPlan&, bool whole_fits)> unsupported_reason{};
};

// Whether a run with so many bytes of inputs and outputs is worth the time that `plan_chunks`
// takes. `has_limit` is whether the user gave a limit on memory.
[[nodiscard]] bool may_need_chunks(std::int64_t port_bytes, bool has_limit, bool across_ranks);

// Decides whether the run that `whole` plans is cut into chunks, along which axis, and how large
// they are. Nothing else does. `typed` is the same pipeline, with declared extents left as
// formulas, and `planning` is the request that `whole` was made with.
[[nodiscard]] ChunkPlan plan_chunks(TypedGraph typed, const Plan& whole,
                                    const PlanRequest& planning, const ChunkRequest& request);

}  // namespace perch
