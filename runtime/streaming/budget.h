#pragma once
#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/engine/device.h"

// How much memory there is.
namespace perch::streaming {

// Most of what is free: on the host, within any limit of the process's control group.
[[nodiscard]] std::int64_t spare_host_memory();
// The same on a device.
[[nodiscard]] std::int64_t spare_memory(const Device& device);

}  // namespace perch::streaming
