#pragma once
#include <memory>
#include <span>
#include <vector>

#include "backends/cpu/simd/loop_set.h"
#include "backends/cpu/strips/chains.h"

namespace perch::cpu {

// Runs the chains of one plan. Each thread takes consecutive strips, and has a window on each of
// a chain's buffers that slides along with them.
class ChainRunner {
 public:
  explicit ChainRunner(const LoopSet& loops);
  ~ChainRunner();

  // `addresses` has one entry for each buffer of the plan. Those that the chain passes on need
  // none.
  void run(const Chain& chain, const HostState& host, std::span<void* const> addresses,
           Scheduler& scheduler);

 private:
  class Worker;

  const LoopSet& loops_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace perch::cpu
