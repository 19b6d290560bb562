#pragma once
#include <unordered_map>
#include <vector>

#include "planner/arrays/schedule.h"

namespace perch::planner {

// An expression that some step must write.
struct Root {
  ExprId id = no_expr;
  BufferId buffer = no_buffer;
  std::int32_t stage = 0;
  bool is_copy = false;  // of a value that lives elsewhere, into an output
};

struct Homes {
  // Where each input and each stored expression is.
  std::unordered_map<ExprId, BufferId> buffers;
  std::vector<Root> roots;  // by stage
};

// Lists the plan's ports, and gives each input its buffer.
void add_ports(Planning& planning);

// Gives a buffer to everything that is stored: the caller's output where it can be written there
// directly.
[[nodiscard]] Homes assign_buffers(Planning& planning, const std::vector<Traits>& traits,
                                   const std::vector<Timing>& timings);

}  // namespace perch::planner
