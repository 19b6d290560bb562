#pragma once
#include <string>
#include <utility>
#include <vector>

#include "planner/explain/summary.h"

namespace perch::explain {

// A plan as a picture: what each step reads and writes. Every edge leads to a later node.
struct Flow {
  struct Node {
    // "input", "output", "array", "kernel", "algorithm", or a placement for a value.
    std::string_view kind;
    std::string name;
    std::vector<std::string> lines;
  };

  std::vector<Node> nodes;
  std::vector<std::pair<std::size_t, std::size_t>> edges;
};

[[nodiscard]] Flow flow_of(const Plan& plan, const Summary& summary);

}  // namespace perch::explain
