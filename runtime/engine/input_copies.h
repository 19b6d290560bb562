#pragma once
#include <memory>
#include <span>
#include <vector>

#include "backends/common/executor.h"
#include "backends/cuda/scratch.h"
#include "perch/array.hpp"
#include "runtime/engine/device.h"

namespace perch {

// Lets an output be the very array of any input: where the plan still needs that input, its steps
// read a copy. The memory for copies is kept from run to run.
class InputCopies {
 public:
  explicit InputCopies(const Device& device) : device_(device) {}

  // As `Executor::run`. An output either coincides with an input or shares no byte with it.
  void run(Executor& executor, HostState& host, std::span<void* const> addresses, Stream stream);

 private:
  // All bytes from an input's lowest element to its highest, so that its strides still hold.
  struct Copy {
    std::size_t port = 0;
    std::size_t before = 0;  // of its bytes, those below its first element
    std::size_t bytes = 0;
    std::size_t offset = 0;  // in the memory for copies
  };

  // Lists the copies that a run needs, and returns the bytes that they take.
  std::size_t find_copies(const HostState& host, std::span<void* const> addresses);

  const Device& device_;
  std::vector<Copy> copies_;
  std::vector<void*> addresses_;
  Array on_host_;
  std::unique_ptr<cuda::Scratch> on_gpu_;
};

}  // namespace perch
