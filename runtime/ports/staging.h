#pragma once
#include <memory>
#include <span>

#include "runtime/engine/plan_runner.h"

// Brings host arrays to a GPU and back, whole.
namespace perch {

[[nodiscard]] inline bool needs_staging(const Device& device, const View& array) {
  return array.memory == Memory::host && device.is_gpu();
}

// A dense copy of a host array, in the device's own memory.
[[nodiscard]] Array resident_copy(const Device& device, const View& array);

// Runs on `arrays`, one for each port, of which some need staging. Waits for those that are
// outputs.
void run_staged(const Device& device, PlanRunner& runner, std::span<const View> arrays,
                Stream stream);

}  // namespace perch
