#pragma once
#include <functional>
#include <memory>

#include "backends/common/executor.h"
#include "backends/cuda/compile/compiler.h"
#include "backends/cuda/memory.h"

namespace perch::cuda {

struct ExecutorOptions {
  std::shared_ptr<Context> context;
  std::shared_ptr<Compiler> compiler;  // one for a pipeline and all its copies
  Allocator allocator;
  Warn warn;
  // If set, a run waits for each step that it does, and reports that step's time on the GPU.
  std::function<void(const Plan& plan, const Step& step, double milliseconds)> profile;
};

// Compiles and loads the plan's kernels. Runs on different streams take their turns if they share
// any memory of the executor's. A run in a capturing stream brings values up to date outside the
// capture; the executor must then outlive the graph.
[[nodiscard]] std::unique_ptr<Executor> make_executor(std::shared_ptr<const Plan> plan,
                                                      ExecutorOptions options);

// The Thrust launcher: builds the plan's Thrust file with nvcc, and runs that. Its runs cannot be
// profiled.
[[nodiscard]] std::unique_ptr<Executor> make_thrust_executor(std::shared_ptr<const Plan> plan,
                                                             ExecutorOptions options);

}  // namespace perch::cuda
