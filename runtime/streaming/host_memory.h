#pragma once
#include <cstdint>
#include <string>

namespace perch::streaming {

// The bytes that this process could still take: what the machine has free, within the limits of
// the process's control group and of those above it. The kernel's files are read below `root`.
[[nodiscard]] std::int64_t free_host_memory(const std::string& root = {});

}  // namespace perch::streaming
