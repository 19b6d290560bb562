#pragma once
#include <memory>
#include <span>

#include "runtime/instance.h"

// Brings host arrays to a GPU and back, whole.
namespace perch {

[[nodiscard]] inline bool needs_staging(const Device& device, const View& array) {
  return array.memory == Memory::host && device.is_gpu();
}

// Points `array`, a host view, at a dense copy in the device's own memory, and returns its owner.
[[nodiscard]] std::shared_ptr<void> make_resident(const Device& device, View& array);

// Runs on `arrays`, one for each port, of which some need staging. Waits for those that are
// outputs.
void run_staged(const Device& device, Instance& instance, std::span<const View> arrays,
                Stream stream);

}  // namespace perch
