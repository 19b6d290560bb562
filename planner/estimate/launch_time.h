#pragma once
#include "planner/estimate/instructions.h"
#include "planner/estimate/traffic.h"

namespace perch::estimate {

// What one launch asks of a GPU.
struct Demand {
  Traffic traffic;
  Instructions instructions;  // of all threads together
  double table_cycles = 0;    // that the SMs together spend serving tables and atomics
  double blocks = 1;
  double threads = 256;  // of a block
  double shared_bytes = 0;
  double registers = 32;  // of a thread
  bool in_step = false;   // whether barriers make a block load, compute and store in turns
  double waits = 1;       // how often a thread waits for memory, one wait after another
};

// From the end of the launch before it to its own end.
[[nodiscard]] double launch_microseconds(const Demand& demand, const Target& target);

}  // namespace perch::estimate
