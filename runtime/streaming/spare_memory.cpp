#include "runtime/streaming/spare_memory.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include "backends/cuda/transfer.h"
#include "io/file/input_file.h"

namespace perch::streaming {
namespace {

// The number after `label` in one of the kernel's files.
std::optional<std::int64_t> number_in(const char* path, std::string_view label = {}) {
  if (::access(path, R_OK) != 0) return std::nullopt;
  const std::string text = InputFile(path).read_rest();
  const std::size_t at = text.find_first_of("0123456789", text.find(label));
  if (at == std::string::npos) return std::nullopt;
  std::int64_t number = 0;
  std::from_chars(&text[at], text.data() + text.size(), number);
  return number;
}

}  // namespace

std::int64_t spare_host_memory() {
  const std::optional<std::int64_t> kilobytes = number_in("/proc/meminfo", "MemAvailable:");
  std::int64_t free =
      kilobytes ? *kilobytes * 1024 : ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  for (const char* limit :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    free = std::min(free, number_in(limit).value_or(free));
  }
  return free / 10 * 9;
}

std::int64_t spare_memory(const Device& device) {
  return device.is_gpu() ? cuda::free_bytes(*device.context()) / 10 * 9 : spare_host_memory();
}

}  // namespace perch::streaming
