#pragma once
#include <span>

#include "backends/common/host_state.h"

struct CUstream_st;

namespace perch {

// Carries out one plan on one device, and owns the memory that this takes. It decides nothing.
class Executor {
 public:
  virtual ~Executor() = default;

  // Runs or queues every step. `ports` holds the address of each port's first element, in the
  // device's memory. Allocates only when the shapes have grown.
  virtual void run(HostState& host, std::span<void* const> ports, CUstream_st* stream) = 0;
  // Brings changed values to the device and repeats the setup steps that read them.
  virtual void update(HostState& host, CUstream_st* stream) = 0;
};

}  // namespace perch
