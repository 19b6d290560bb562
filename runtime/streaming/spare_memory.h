#pragma once
#include <cstdint>

#include "runtime/engine/device.h"

namespace perch::streaming {

// Most of what is free: on the host, within any limit of the process's control group.
[[nodiscard]] std::int64_t spare_host_memory();
// The same on a device.
[[nodiscard]] std::int64_t spare_memory(const Device& device);

}  // namespace perch::streaming
