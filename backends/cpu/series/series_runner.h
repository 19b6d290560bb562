#pragma once
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/series/cascade.h"
#include "backends/cpu/series/round_program.h"
#include "backends/cpu/threads/scheduler.h"

namespace perch::cpu {

// Runs a kernel that carries values. Each lane of a vector takes a series, or a segment of one, so
// that an instruction of the body is one loop over the lanes.
class SeriesRunner {
 public:
  SeriesRunner(const Kernel& kernel, const LoopSet& loops, const Target& target);
  ~SeriesRunner();

  // `addresses` has one entry for each buffer of the plan.
  void run(const HostState& host, std::span<void* const> addresses, Scheduler& scheduler);

 private:
  class Worker;

  const Kernel& kernel_;
  const LoopSet& loops_;
  std::optional<Cascade> cascade_;
  RoundProgram start_;   // gives each carried value's start, and then a cascade's factors
  RoundProgram round_;   // gives their next values and what each round stores, or a cascade's input
  RoundProgram finish_;  // gives what a cascade's rounds store, from its output as a `carried`
  Binding binding_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace perch::cpu
