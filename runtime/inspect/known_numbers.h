#pragma once
#include <optional>
#include <vector>

#include "core/graph/graph.h"
#include "planner/plan/plan.h"

namespace perch {

// The numbers that follow from sizes, uniforms and tables with no loop, so without a run.
class KnownNumbers {
 public:
  KnownNumbers(const Plan& plan, const Graph& graph);

  // For each register of a host task, or of a body of `kernel`.
  [[nodiscard]] std::vector<std::optional<Word>> in(const Program& program,
                                                    const Kernel* kernel = nullptr) const;

 private:
  [[nodiscard]] std::optional<Word> entry(BufferId id, std::int64_t address) const;

  const Plan& plan_;
  const Graph& graph_;
  std::vector<std::optional<Word>> results_;  // by buffer
};

}  // namespace perch
