#pragma once
#include "backends/common/host_state.h"
#include "perch/native.hpp"

namespace perch {

// Calls one executor's own copy of a user's callback, on the buffers of its step.
class CallbackCall {
 public:
  // With `Memory::host`, it calls the twin.
  CallbackCall(const Plan& plan, const Algorithm& algorithm, Memory memory);

  // `addresses` has one entry for each buffer. Does nothing if all results are empty.
  void run(const HostState& host, std::span<void* const> addresses, Stream stream);

 private:
  const Algorithm& algorithm_;
  Callback callback_;
  std::vector<View> views_;  // of `Algorithm::arrays`
  std::size_t argument_count_;
};

}  // namespace perch
