#pragma once
#include <unordered_map>
#include <vector>

#include "planner/arrays/storage.h"
#include "planner/arrays/timings.h"

namespace perch::planner {

// An expression that some step must write.
struct Root {
  ExprId id = no_expr;
  BufferId buffer = no_buffer;
  std::int32_t level = 0;
  bool is_copy = false;       // of a value that lives elsewhere, into an output
  bool needs_window = false;  // see `Timing`
};

struct BufferAssignment {
  Storage storage;
  std::unordered_map<ExprId, BufferId> buffers{};  // of each input and each stored expression
  std::vector<Root> roots{};                       // by level
};

// Gives a buffer to everything that is stored: the caller's output where it can be written there
// directly.
[[nodiscard]] BufferAssignment assign_buffers(const Problem& problem,
                                              const std::vector<Traits>& traits,
                                              const std::vector<Timing>& timings);

}  // namespace perch::planner
